"""The decorator for the package's own immutable records."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Instance = TypeVar("Instance")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: type[Instance]) -> type[Instance]:
    """A dataclass that mypy keeps frozen, and that is equal only to itself.

    `dataclass(frozen=True)` compiles six methods, which over all classes is a twentieth of a small study's time.
    It is for the classes that users get, and for those that are compared by value.
    """
    return dataclass(eq=False, repr=False)(cls)
