"""The versions that a result records, so that it can be repeated."""

import platform
from functools import cache
from importlib.metadata import version

from separatrix import __version__


@cache
def get_software_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba", "pandas")}
    return {"separatrix": __version__, "python": platform.python_version(), **libraries}
