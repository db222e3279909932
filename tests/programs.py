"""The external programs in which reports and exports are tested."""

import html
import json
import os
import re
import shutil
import subprocess
import warnings

import pytest

_CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --virtual-time-budget=10000 --dump-dom"
)


def find_program(names, message):
    """Return the first of `names` on PATH. Without one, fail in CI, and elsewhere warn and skip."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    if os.environ.get("CI"):
        pytest.fail(message)
    with warnings.catch_warnings(action="always"):
        warnings.warn(message, stacklevel=3)
    pytest.skip(message)


def find_chromium():
    return find_program(
        ["chromium", "chromium-browser"], "The browser tests need chromium on PATH."
    )


def find_libreoffice():
    message = "The workbook tests need LibreOffice (soffice) on PATH."
    return find_program(["soffice", "libreoffice"], message)


def run_browser_script(script, frames, directory):
    """Open `frames` in Chromium, and return the JSON that `script` writes to the page's body."""
    path = directory / "frames.html"
    path.write_text(f'<meta charset="utf-8"><script>{script}</script>{frames}', "utf-8")
    root_flags = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags = [*_CHROMIUM_FLAGS.split(), *root_flags, f"--user-data-dir={directory / 'profile'}"]
    command = [find_chromium(), *flags, path.as_uri()]
    dom = subprocess.run(command, capture_output=True, timeout=120, check=True).stdout.decode()
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))
