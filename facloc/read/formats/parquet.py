"""Parquet files."""

import io

import polars as pl

from facloc.errors import InputError
from facloc.read.cells.table import Table
from facloc.read.formats.frames import read_frame


def read_parquet(data: bytes, label: str, decimal: str | None) -> Table:
    try:
        return read_frame(pl.read_parquet(io.BytesIO(data)), label, decimal, ())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(f"{label}: the Parquet data is damaged or cut short; export it again.") from None
