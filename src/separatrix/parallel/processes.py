"""A second Python process, for work that threads cannot share."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def run_helper_process(module: str, arguments: Sequence[str]) -> Iterator[None]:
    """Run `python -m module` until the block ends. Its output and any failure are ignored."""
    # -P keeps the working directory, which may hold anything, off the module search path.
    command, null_device = [sys.executable, "-P", "-m", module, *arguments], subprocess.DEVNULL
    with ExitStack() as cleanup:
        with suppress(OSError):
            process = subprocess.Popen(
                command, stdin=null_device, stdout=null_device, stderr=null_device
            )
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
        yield
