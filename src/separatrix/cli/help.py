"""The help pages: `--help` shows a command's main options, and `--help-all` every option."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from separatrix.cli.options import EXECUTION_PANEL, OUTPUT_PANEL, READING_PANEL
from separatrix.methods.registry import METHODS

_FULL_HELP_FLAG = "--help-all"
_MAIN_METHODS = {
    "rip": "The linear rule with the fewest errors (Revised IP-OLDF)",
    "points": "A score card: a few yes/no items with small integer points",
    "additive": "A sparse risk formula that allows curves and steps",
    "fisher": "Fisher's linear discriminant function",
    "logit": "Logistic regression",
}
_MAX_TERM_WIDTH = 22
# These groups of options come last, in this order.
_GENERAL_PANELS = (READING_PANEL, OUTPUT_PANEL, EXECUTION_PANEL)


@dataclass(frozen=True)
class HelpPage:
    """What `--help` shows for a command. `examples` are its arguments."""

    main_flags: tuple[str, ...]
    examples: tuple[str, ...]


HELP_PAGES = {
    "compare": HelpPage(
        ("--target", "--positive", "--exclude", "--criterion", "--out"),
        ("banknote", "data.xlsx --target outcome --positive died --out results"),
    ),
    "fit": HelpPage(
        ("--target", "--features", "--method", "--criterion", "--save"),
        (
            "banknote --features Bottom,Diagonal --save rule.json",
            "data.xlsx --target outcome --method points --save card.json",
        ),
    ),
    "describe": HelpPage(
        ("--target", "--features", "--exclude", "--priors", "--out"),
        ("penguins", "data.xlsx --target outcome --priors proportional"),
    ),
    "predict": HelpPage(("--id", "--out"), ("results new.xlsx --out predicted.xlsx",)),
    "validate": HelpPage(
        ("--target", "--prevalence", "--by", "--against", "--out"),
        ("results other_clinic.xlsx --by sex --out validation.html",),
    ),
    "export": HelpPage(("--out",), ("results --out calculator.html", "rule.json --out rule.xlsx")),
    "separability": HelpPage(
        ("--target", "--features", "--exclude", "--max-size", "--out"),
        ("banknote", "data.xlsx --target outcome --max-size 3"),
    ),
    "simulate": HelpPage(
        ("--methods", "--replications", "--variables", "--n-contaminated", "--out"),
        ("--replications 200", "iris --methods fisher,qdf --replications 200"),
    ),
    "verify": HelpPage((), ("iris.proof iris",)),
}
GETTING_STARTED = (
    "compare banknote",
    "compare data.xlsx --target outcome --out results",
    "predict results new.xlsx --out predicted.xlsx",
)


class Command(TyperCommand):
    """A command with a short and a full help page."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta[_FULL_HELP_FLAG] = _FULL_HELP_FLAG in args
        return super().parse_args(ctx, ["--help" if a == _FULL_HELP_FLAG else a for a in args])

    def format_usage(self, ctx: Any, formatter: Any) -> None:
        names = [a.metavar if a.required else f"[{a.metavar}]" for a in self._get_arguments()]
        formatter.write_usage(ctx.command_path, " ".join([*map(str, names), "[OPTIONS]"]))

    def format_options(self, ctx: Any, formatter: Any) -> None:
        page, is_full = HELP_PAGES[str(self.name)], ctx.meta[_FULL_HELP_FLAG]
        options = {p.opts[0]: p for p in self.params if isinstance(p, TyperOption)}
        main_options = [options.pop(flag) for flag in page.main_flags]
        _write_table(formatter, "Arguments", ((a.metavar, a.help) for a in self._get_arguments()))
        _write_table(formatter, "Main options", map(_format_option_row, main_options))
        if is_full:
            _write_panels(formatter, options.values())
        if is_full and {"--method", "--methods"} & {*options, *page.main_flags}:
            _write_table(formatter, "Methods", ((m.key, m.title) for m in METHODS.values()))
        elif "--method" in page.main_flags:
            _write_table(formatter, "Main methods", _MAIN_METHODS.items())
        _write_examples(formatter, "Examples", (f"{self.name} {e}" for e in page.examples))
        if options and not is_full:
            formatter.write_paragraph()
            formatter.write_text(f"For all the options: {ctx.command_path} {_FULL_HELP_FLAG}")

    def _get_arguments(self) -> list[TyperArgument]:
        return [parameter for parameter in self.params if isinstance(parameter, TyperArgument)]


class CommandGroup(TyperGroup):
    """The top-level command, whose help says where to start."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, ["--help"] if args == [_FULL_HELP_FLAG] else args)

    def format_usage(self, ctx: Any, formatter: Any) -> None:
        formatter.write_usage(ctx.command_path, "COMMAND [ARGUMENTS] [OPTIONS]")

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write_examples(formatter, "Start here", GETTING_STARTED)
        summaries = ((name, command.help) for name, command in self.commands.items())
        _write_table(formatter, "Commands", summaries)
        formatter.write_paragraph()
        formatter.write_text(f"For a command's options: {ctx.command_path} COMMAND --help")
        formatter.write_text(f"For the version: {ctx.command_path} --version")


def _format_option_row(option: TyperOption) -> tuple[str, str]:
    term = f"{', '.join(option.opts)} {'' if option.is_flag else option.metavar}".strip()
    has_default = not (option.is_flag or option.required or option.default is None)
    return term, f"{option.help} Default: {option.default}." if has_default else str(option.help)


def _write_table(formatter: Any, title: str, rows: Iterable[tuple[Any, Any]]) -> None:
    if rows := list(rows):
        with formatter.section(title):
            formatter.write_dl(rows, col_max=_MAX_TERM_WIDTH)


def _write_panels(formatter: Any, options: Collection[TyperOption]) -> None:
    panels = [o.rich_help_panel for o in options if o.rich_help_panel not in _GENERAL_PANELS]
    for panel in dict.fromkeys([*panels, *_GENERAL_PANELS]):
        rows = (_format_option_row(o) for o in options if o.rich_help_panel == panel)
        _write_table(formatter, panel or "Other options", rows)


def _write_examples(formatter: Any, title: str, command_lines: Iterable[str]) -> None:
    with formatter.section(title):
        for command_line in command_lines:
            # An example is not wrapped, so that it can be copied.
            formatter.write(f"  separatrix {command_line}\n")
