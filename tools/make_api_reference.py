"""Print docs/api.md from the public docstrings: `make api-reference`."""

import inspect

import separatrix

HEADER = """# API reference

This page lists every public name with its signature and docstring. `make api-reference` generates
it from the source. [Python](python.md) explains how the parts fit together.
"""


def get_section_title(value: object) -> str:
    if not inspect.isclass(value):
        return "Plots" if value.__name__.startswith("plot_") else "Functions"
    if issubclass(value, Exception):
        return "Exceptions"
    return "Estimators" if hasattr(value, "fit") else "Results"


def format_signature(name: str, value: object) -> str:
    """Return the call with its defaults. The docstring gives the types."""
    signature = inspect.signature(value)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return f"{name}{inspect.Signature(parameters)}"


def format_entry(name: str, value: object) -> str:
    is_called_by_users = get_section_title(value) not in ("Results", "Exceptions")
    signature = f"`{format_signature(name, value)}`\n\n" if is_called_by_users else ""
    return f"### {name}\n\n{signature}```text\n{inspect.getdoc(value)}\n```\n"


def build_page() -> str:
    exports = {name: getattr(separatrix, name) for name in sorted(separatrix.__all__)}
    parts = [HEADER]
    for title in ("Functions", "Estimators", "Results", "Plots", "Exceptions"):
        parts.append(f"## {title}\n")
        parts += [format_entry(n, v) for n, v in exports.items() if get_section_title(v) == title]
    return "\n".join(parts)


if __name__ == "__main__":
    print(build_page(), end="")
