"""The decorator for the package's own immutable records."""

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

Instance = TypeVar("Instance")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: type[Instance]) -> type[Instance]:
    """A dataclass that mypy keeps frozen, and that is equal only to itself.

    `dataclass(frozen=True)` compiles six methods, which over all classes is a twentieth of a small study's time.
    Classes that users get, and those that are compared by value, stay frozen dataclasses.
    """
    cls.__repr__ = _described  # type: ignore[method-assign]
    return dataclass(eq=False, repr=False)(cls)


def _described(instance: Any) -> str:
    shown = (f"{key.name}={getattr(instance, key.name)!r}" for key in fields(instance) if key.repr)
    return f"{type(instance).__name__}({', '.join(shown)})"
