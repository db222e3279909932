"""Rendering of a figure as SVG, independent of the user's Matplotlib settings."""

import warnings
from io import BytesIO

import matplotlib as mpl
import matplotlib.figure
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.layout_engine import ConstrainedLayoutEngine

from separatrix.report.document import Figure
from separatrix.report.plots.style import GRAY, TEXT_COLOR

_RC_PARAMS = {
    # Text is not converted to paths, so the browser selects a font for any script.
    "svg.fonttype": "none",
    "svg.hashsalt": "separatrix",
    "font.size": 9,
    "text.color": TEXT_COLOR,
    "axes.labelcolor": TEXT_COLOR,
    "axes.edgecolor": GRAY,
    "xtick.color": GRAY,
    "ytick.color": GRAY,
    "xtick.labelcolor": TEXT_COLOR,
    "ytick.labelcolor": TEXT_COLOR,
}


def render_svg(figure: Figure) -> bytes:
    image = BytesIO()
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_RC_PARAMS)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        layout = ConstrainedLayoutEngine()
        canvas = FigureCanvasSVG(mpl.figure.Figure(figure.size, layout=layout))
        figure.draw(canvas.figure.add_subplot())
        # With a layout engine set, `savefig` would draw the whole figure twice.
        layout.execute(canvas.figure)
        canvas.figure.set_layout_engine(None)
        canvas.figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()
