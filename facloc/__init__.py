"""How many facilities, and where? See docs/library.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from facloc.errors import InputError
from facloc.version import __version__

if TYPE_CHECKING:
    from facloc.study.clustering import Clustering, ClusterOption, cluster
    from facloc.study.comparing import Comparison, compare
    from facloc.study.evaluating import evaluate
    from facloc.study.result import Facility, Option, Result
    from facloc.study.saved import load
    from facloc.study.solving import solve
    from facloc.study.tracing import Trace, trace

# Imported on first use, so that the command line can prepare the process before numpy starts.
_HOMES = {
    "clustering": ("Clustering", "ClusterOption", "cluster"),
    "comparing": ("Comparison", "compare"),
    "evaluating": ("evaluate",),
    "result": ("Facility", "Option", "Result"),
    "saved": ("load",),
    "solving": ("solve",),
    "tracing": ("Trace", "trace"),
}

__all__ = [
    "ClusterOption",
    "Clustering",
    "Comparison",
    "Facility",
    "InputError",
    "Option",
    "Result",
    "Trace",
    "__version__",
    "cluster",
    "compare",
    "evaluate",
    "load",
    "solve",
    "trace",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"facloc.study.{home}"), name)
        raise AttributeError(f"module 'facloc' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
