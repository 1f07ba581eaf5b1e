"""Whole methods, each a search followed by its bound. `solve.method_for` chooses among them."""

from collections.abc import Callable, Sequence

from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.solution import Outcome
from facloc.solvers.effort import Work

# It takes the count and some networks of that size to start from. Its solution may break a rule.
Method = Callable[[Problem, int, Sequence[Places], Work], Outcome]
