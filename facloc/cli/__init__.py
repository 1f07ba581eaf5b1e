"""The command line: thin layers over `facloc.study`."""

import contextlib
import os
import sys
from typing import NoReturn

from facloc import process


def run() -> NoReturn:
    """The process's entry point."""
    process.take_over()
    try:
        from facloc.cli.main import main

        status = main(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        status = 0
    with contextlib.suppress(OSError):
        sys.stderr.flush()
    # Everything is written; a normal exit would wait for a cancelled solver and tidy up for nobody.
    os._exit(status)
