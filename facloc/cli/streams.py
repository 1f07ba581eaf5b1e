"""Standard output and error, either of which the reader may have closed."""

import contextlib
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

import click

from facloc.errors import inert


def tell(lines: Iterable[str], prefix: str = "") -> None:
    """Messages that nobody reads must not change the exit status."""
    for line in lines:
        text = prefix + inert(line)
        if sys.stderr.isatty():
            width = shutil.get_terminal_size().columns
            text = textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
        with contextlib.suppress(OSError):
            click.echo(text, err=True)


def is_open_as(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def descriptor_for(path: Path) -> int | None:
    """The open descriptor behind a name such as /dev/stdout. Opening it anew would erase what its file holds."""
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", path.as_posix())
    return next((fd for fd in ([int(numbered[1])] if numbered else [1, 2]) if is_open_as(path, fd)), None)
