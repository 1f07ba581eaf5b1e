"""Saved JSON results, read back."""

import json
import math
import os
import types
import typing
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any

from facloc import values
from facloc.errors import InputError, quoted
from facloc.model.solution import Status
from facloc.read.files import decode, label_of, read_bytes
from facloc.results.result import SCHEMA, Option, Result


def load(path: str | os.PathLike[str]) -> Result:
    """Open a result that `solve` or `evaluate` saved as JSON."""
    source = values.source(path)
    return parse_saved(read_bytes(source, 256 << 20), label_of(source))


def parse_saved(data: bytes, label: str) -> Result:
    text, again = decode(data, label), "Save it again with facloc solve -o FILE.json."
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        line = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{label}{line}: not valid JSON. {again}") from None
    if not isinstance(document, dict) or type(document.get("schema")) is not int or "objective" not in document:
        raise InputError(f"{label}: not a result of solve or evaluate. {again}")
    if document["schema"] > SCHEMA:
        raise InputError(
            f"{label}: saved with schema {document['schema']} by a newer facloc; this one reads up to "
            f"schema {SCHEMA}. Upgrade facloc."
        )
    try:
        result = _typed(document, Result, "the result")
    except ValueError as error:
        raise InputError(f"{label}: {error}. {again}") from None
    return replace(result, options=tuple(map(_with_status, result.options)))


def _with_status(option: Option) -> Option:
    """Results saved before options had a status tell it only by how the reason starts."""
    if option.feasible or option.status is not Status.FEASIBLE:
        return option
    word = (option.reason or "").split(":")[0].replace(" ", "_")
    return replace(option, status=next((status for status in Status if status == word), Status.BREAKS_RULES))


@cache
def _stored_fields(kind: type) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {key.name: hints[key.name] for key in fields(kind) if key.compare}


def _typed(value: Any, kind: Any, where: str) -> Any:
    """`value` as the annotated type. Keys that this version does not know are passed over."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else _typed(value, parts[0], where)
    if origin is tuple and isinstance(value, list):
        return tuple(_typed(item, parts[0], where) for item in value)
    if origin is dict and isinstance(value, dict):
        return {key: _typed(item, parts[1], quoted(key)) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        known = {
            name: _typed(value[name], hint, quoted(name))
            for name, hint in _stored_fields(kind).items()
            if name in value
        }
        try:
            return kind(**known)
        except TypeError:
            raise ValueError(f"a required field of {where} is missing") from None
    if kind is Status and value in list(Status):
        return Status(value)
    if kind is float and type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value):
        return float(value)
    if kind is Any or (kind is not float and type(value) is kind):
        return value
    raise ValueError(f"{where} has the unusable value {quoted(value)}")
