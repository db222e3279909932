"""How messages spell an option: as a Python parameter, or as a flag while the command runs."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

# The parameters whose flag is not simply the name with hyphens.
_FLAGS = {
    "C": "--svm-c",
    "checkpoint": "--out",
    "groups": "--group",
    "n_jobs": "--jobs",
    "random_state": "--seed",
    "sample_weight": "--weights",
}
# Process-wide, not a context variable, because worker threads format messages too.
_uses_flags = False


@contextmanager
def use_flag_names() -> Iterator[None]:
    """Make `format_option` return command-line flags within the block."""
    global _uses_flags
    previous, _uses_flags = _uses_flags, True
    try:
        yield
    finally:
        _uses_flags = previous


def get_flag(parameter: str) -> str:
    return _FLAGS.get(parameter, f"--{parameter.replace('_', '-')}")


def format_option(parameter: str, value: object = None) -> str:
    """Return, for example, `max_size=2` in Python and `--max-size 2` in the command."""
    if not _uses_flags:
        return parameter if value is None else f"{parameter}={value!r}"
    if value is None or value is True:
        return get_flag(parameter)
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return f"{get_flag(parameter)} {shlex.quote(text)}"


def is_command_running() -> bool:
    """Return whether messages address the command's user and not a Python caller."""
    return _uses_flags
