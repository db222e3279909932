"""Colors, fonts, labels and legends shared by all plots."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os.path import commonprefix
from typing import TYPE_CHECKING, Any

from separatrix.report.formatting import escape_control_characters

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# From Okabe and Ito's palette, which color-blind readers can distinguish.
CLASS_COLORS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a8591")
ACCENT_COLOR = "#1f6199"
TEXT_COLOR = "#1c2530"
GRAY = "#7a8591"

_ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"
_MAX_LEGEND_ROW_LENGTH = 40
# Matplotlib's default font has no Japanese, Chinese or Korean glyphs; these are the fallbacks.
_CJK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans JP",
    "Hiragino Sans",
    "Yu Gothic",
    "Meiryo",
    "IPAexGothic",
    "Microsoft YaHei",
    "Malgun Gothic",
)


def get_class_color(class_index: int) -> str:
    """The colors repeat beyond seven classes."""
    return CLASS_COLORS[class_index % len(CLASS_COLORS)]


def format_label(name: object, width: int = 30, max_lines: int = 1) -> str:
    """Shorten and wrap one name; see `format_labels`."""
    return format_labels([name], width, max_lines)[0]


def format_labels(names: Iterable[object], width: int = 30, max_lines: int = 1) -> list[str]:
    """Shorten names to about `max_lines` lines of `width` characters, keeping them distinct.

    Dollar signs are escaped, so that Matplotlib does not parse a name as mathematics.
    """
    texts = [escape_control_characters(str(name)) for name in names]
    labels = _truncate_labels(texts, width * max_lines)
    wrapped = (textwrap.fill(label, width) if len(label) > width else label for label in labels)
    return [label.replace("$", r"\$") for label in wrapped]


def _truncate_labels(texts: list[str], max_length: int) -> list[str]:
    """Elide the middle of each long text, except where that is what distinguishes two texts."""
    tail_length = max_length // 3
    head_length = max_length - tail_length - 1
    labels = [
        text if len(text) <= max_length else text[:head_length] + _ELLIPSIS + text[-tail_length:]
        for text in texts
    ]
    for label in [label for label, count in Counter(labels).items() if count > 1]:
        indices = [index for index, other in enumerate(labels) if other == label]
        prefix = commonprefix([texts[index] for index in indices])  # noqa: RUF071
        if all(texts[index] == prefix for index in indices):
            continue
        # Keep the start of the common prefix, and resume at the word in which the texts differ.
        start = max(prefix.rfind(" ") + 1, len(prefix) - tail_length // 2)
        suffixes = _truncate_labels([texts[index][start:] for index in indices], max_length)
        for index, suffix in zip(indices, suffixes, strict=True):
            labels[index] = prefix[: min(start, head_length)] + _ELLIPSIS + suffix
    return labels


@contextmanager
def apply_style(ax: Axes) -> Iterator[None]:
    """Style `ax`, and give the text drawn within the block fonts that cover the user's names."""
    from matplotlib import font_manager, rc_context, rcParams

    installed = set(font_manager.get_font_names())
    fonts = [*rcParams["font.family"], *(font for font in _CJK_FONTS if font in installed)]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    with rc_context({"font.family": fonts}):
        ax.tick_params(labelfontfamily=fonts)
        ax.xaxis.label.set_fontfamily(fonts)
        ax.yaxis.label.set_fontfamily(fonts)
        yield


def add_legend(ax: Axes, entries: list[tuple[str, Any]]) -> None:
    """Add a legend of `(label, artist)` entries above `ax`, where it covers no data."""
    labels, handles = zip(*entries, strict=True)
    fits_one_row = sum(map(len, labels)) <= _MAX_LEGEND_ROW_LENGTH
    column_count = len(entries) if fits_one_row else _MAX_LEGEND_ROW_LENGTH // max(map(len, labels))
    ax.legend(
        handles,
        labels,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=max(1, column_count),
        frameon=False,
        borderaxespad=0.1,
        borderpad=0.1,
        columnspacing=1,
        handletextpad=0.4,
        handlelength=1.4,
    )
