"""`--fail-if`: conditions on figures. They are parsed, never evaluated as code."""

import math
import operator
import re
from dataclasses import dataclass
from typing import Self

from facloc import values
from facloc.errors import InputError, amount, inert, listing, quoted, suggestion
from facloc.study.comparing import Comparison, Pair
from facloc.study.result import FIGURES, Option, Result

_OPERATORS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}
_FRACTIONS = (
    "gap",
    "service_share",
    "excess",
    "avg_distance_change",
    "plant_cost_change",
    "total_cost_change",
)


@dataclass(frozen=True)
class Check:
    """A signed limit tests the change from the base: relative with %, else absolute."""

    text: str
    figure: str
    operator: str
    limit: float
    on_change: bool
    percent: bool

    @classmethod
    def parse(cls, text: str, comparing: bool) -> Self:
        def refusal(problem: str) -> InputError:
            return InputError(f"--fail-if {quoted(text)}: {problem}")

        match = re.fullmatch(r"\s*(\w+)\s*(>=|<=|==|!=|>|<)\s*(\S.*?)\s*", text)
        if match is None:
            raise refusal("write a figure, an operator and a number, in quotes, such as 'avg_distance > 250'.")
        figure, sign, typed = match[1].lower(), match[2], match[3]
        if figure not in FIGURES:
            raise refusal(
                f"no figure {quoted(figure)}." + (suggestion(figure, FIGURES) or f" Use {listing(FIGURES, most=30)}.")
            )
        try:
            limit = values.number_or_percent(typed)
        except ValueError as error:
            raise refusal(f"{error}.") from None
        on_change = typed[0] in "+-−" and not figure.endswith("_change") and figure != "excess"
        if on_change and not comparing:
            raise refusal("a signed number tests the change from a base, which only compare has; drop the sign.")
        percent = typed.endswith("%")
        if percent and not on_change and figure not in _FRACTIONS:
            raise refusal(f"{figure} is not a share; drop the %, or in compare write +{typed} for a change.")
        if figure == "service_share" and not percent and not on_change and limit > 1:
            raise refusal(f"a share is at most 1; write {typed}% for a percentage.")
        return cls(inert(text.strip()), figure, sign, limit, on_change, percent)

    def _holds(self, value: float) -> bool:
        # A figure that equals its limit but for rounding is equal to it.
        return _OPERATORS[self.operator](
            self.limit if math.isclose(value, self.limit, rel_tol=1e-12) else value, self.limit
        )

    def _shown(self, value: float) -> str:
        return f"{value * 100:.6g}%" if self.figure in _FRACTIONS else amount(value)

    def on_option(self, label: str, option: Option) -> str | None:
        """What tripped; an empty string for a pass, and None where there was nothing to test."""
        value = getattr(option, self.figure)
        if value is None:
            return None
        words = f"{label}: {self.figure} is {self._shown(value)}, and the limit is {self._shown(self.limit)}"
        return words if self._holds(value) else ""

    def on_pair(self, pair: Pair) -> str | None:
        label = f"{inert(pair.name)}, k = {pair.other.k}"
        label += f" ({pair.pairing}, against k = {pair.base.k})" if pair.base.k != pair.other.k else ""
        if not pair.other.feasible:
            return f"{label}: feasible in the base, but now {pair.other.reason}" if pair.base.feasible else None
        if not self.on_change:
            return None
        found = pair.change(self.figure)
        if found.base is None or found.value is None or found.absolute is None:
            return None
        relative = math.copysign(math.inf, found.absolute) if found.relative is None else found.relative
        moved = f"{relative:+.2%}" if self.percent else f"{found.absolute:+,.6g}"
        words = f"{label}: {self.figure} went from {self._shown(found.base)} to {self._shown(found.value)} ({moved})"
        return words if self._holds(relative if self.percent else found.absolute) else ""

    def tripped(self, subject: Result | Comparison) -> list[str]:
        """A line for each place where the check trips."""
        if isinstance(subject, Result):
            tested = [option for option in subject.asked if option.feasible or option.name]
            verdicts = [self.on_option(inert(option.name or f"k = {option.k}"), option) for option in tested]
        else:
            verdicts = [self.on_pair(pair) for pair in subject.pairs]
            for name, result in [] if self.on_change else list(subject.results.items())[1:]:
                feasible = [option for option in result.asked if option.feasible]
                verdicts += [self.on_option(f"{inert(name)}, k = {option.k}", option) for option in feasible]
        if all(verdict is None for verdict in verdicts):
            needs = {"total_cost": "transport_rate", "service_share": "service_distance", "gap": "--prove"}
            fix = f"it needs {needs[self.figure]}" if self.figure in needs else "choose a figure that the output shows"
            raise InputError(
                f"--fail-if {quoted(self.text)}: nothing to test, as no feasible option has {self.figure}; {fix}."
            )
        return [f"Check '{self.text}' tripped for {verdict}." for verdict in dict.fromkeys(verdicts) if verdict]
