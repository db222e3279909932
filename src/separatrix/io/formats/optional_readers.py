"""Importing the reader libraries that are optional extras."""

from importlib import import_module
from pathlib import Path
from typing import Any

from separatrix.exceptions import InputError


def import_reader(package: str, path: Path) -> Any:
    try:
        return import_module(package)
    except ImportError:
        raise InputError(f"To read {path.suffix} files, first run: pip install {package}") from None
