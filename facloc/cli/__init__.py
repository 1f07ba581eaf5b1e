"""The command line: thin layers over `facloc.study`."""

import contextlib
import gc
import os
import sys
from typing import NoReturn


def run() -> NoReturn:
    """The process's entry point."""
    # Imports make many objects and no garbage, and facloc runs its own threads.
    gc.set_threshold(200_000)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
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
