"""Integer programs from numpy arrays, solved by HiGHS on one thread and within a count of nodes."""

from typing import Any

import numpy as np

from facloc.arrays import Floats, Ints, Mask
from facloc.records import record
from facloc.solvers.effort import Step, Work

# Sizes of scaled costs. Between the least total and the largest cost, the tolerances of about 1e-7 do no harm.
_LEAST_TOTAL, _USUAL_COST, _USUAL_TOTAL, _LARGEST_COST = 10.0, 100.0, 1e4, 1e8
_MOST_RESCALINGS = 4
_BOUND_ERROR = 2e-7  # The share of a bound that is given up to those tolerances.
_FEASIBILITY_TOLERANCE = 1e-8
_LOADING, _PIVOTING = Step(2e6, 3e3), Step(0, 6e4)
EXACT_GAP, ANY_GAP = 1e-9, 1.0


@record
class Answer:
    """`values` is None where nothing was found. A `bound` of infinity proves that nothing exists."""

    values: Floats | None
    bound: float


class Program:
    """Minimise `costs` over variables between 0 and 1."""

    def __init__(self, costs: Floats, whole: Mask) -> None:
        self.costs, self.whole = costs, whole
        self._entries: list[tuple[Ints, Ints, Floats]] = []
        self._lows: list[Floats] = []
        self._highs: list[Floats] = []

    def require(
        self,
        rows: Ints | int,
        columns: Ints,
        values: Floats | float,
        low: Floats | float,
        high: Floats | float,
    ) -> None:
        """Add constraints, numbered from 0, with low <= the sum of their entries <= high."""
        first = sum(map(len, self._lows))
        lows, highs = np.broadcast_arrays(np.atleast_1d(low), np.atleast_1d(high))
        all_rows, all_columns, all_values = np.broadcast_arrays(np.add(rows, first), columns, values)
        self._entries.append((all_rows, all_columns, all_values))
        self._lows.append(lows)
        self._highs.append(highs)

    def solve(self, work: Work, nodes: int, gap: float = EXACT_GAP, start: Floats | None = None) -> Answer:
        """The solver's tolerances are absolute, so an answer counts only if the costs were scaled to its size.

        Costs far above that size, such as a huge number that stands for no route, are capped. That can
        only lower the bound.
        """
        sizes = np.abs(self.costs[self.costs != 0])
        middle = float(np.median(sizes)) if len(sizes) else 1.0
        scale = 1.0 if 1 <= middle <= _USUAL_TOTAL else scale_to(_USUAL_COST, middle)
        bound = -np.inf
        for _ in range(_MOST_RESCALINGS):
            scaled = np.minimum(self.costs * scale, _LARGEST_COST)
            answer = self._run(scaled, work, nodes, gap, start)
            if answer.bound >= _LEAST_TOTAL / 2:
                bound = max(bound, answer.bound * (1 - _BOUND_ERROR) / scale)
            if answer.values is None:
                break
            start, total = answer.values, float(np.abs(self.costs) @ answer.values)
            used_a_capped_cost = (answer.values[scaled == _LARGEST_COST] > 0).any()
            if total <= 0 or (total * scale >= _LEAST_TOTAL and not used_a_capped_cost):
                break
            scale = scale_to(_USUAL_TOTAL, total)
        return Answer(answer.values, float(bound))

    def _run(self, costs: Floats, work: Work, nodes: int, gap: float, start: Floats | None) -> Answer:
        import highspy

        solver: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        options = {"output_flag": False, "threads": 1, "mip_max_nodes": nodes, "mip_rel_gap": gap}
        for name, value in (options | {"mip_feasibility_tolerance": _FEASIBILITY_TOLERANCE}).items():
            solver.setOptionValue(name, value)
        self._load(solver, costs)
        if start is not None:
            solver.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
        solver.cbMipInterrupt.subscribe(lambda _: work.pulse())
        solver.run()
        info, status = solver.getInfo(), solver.getModelStatus()
        entries = sum(len(rows) for rows, _, _ in self._entries)
        work.count(_LOADING, entries)
        work.count(_PIVOTING, max(info.simplex_iteration_count, 0))
        if status == highspy.HighsModelStatus.kInfeasible:
            return Answer(None, np.inf)
        found = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
        values = np.array(solver.getSolution().col_value) if found else None
        if self.whole.any():
            bound = info.mip_dual_bound if info.mip_dual_bound < np.inf else -np.inf
        else:
            bound = info.objective_function_value if status == highspy.HighsModelStatus.kOptimal else -np.inf
        return Answer(None if values is None else np.where(self.whole, values.round(), values), bound)

    def _load(self, solver: Any, costs: Floats) -> None:
        count = len(self.costs)
        everyone = np.arange(count, dtype=np.int32)
        solver.addVars(count, np.zeros(count), np.ones(count))
        solver.changeColsCost(count, everyone, costs)
        solver.changeColsIntegrality(count, everyone, self.whole.astype(np.uint8))
        rows, columns, values = (np.concatenate(part) for part in zip(*self._entries, strict=True))
        lows, highs = np.concatenate(self._lows), np.concatenate(self._highs)
        order = np.argsort(rows, kind="stable")
        starts = np.searchsorted(rows[order], np.arange(len(lows))).astype(np.int32)
        solver.addRows(len(lows), lows, highs, len(order), starts, columns[order].astype(np.int32), values[order])


def scale_to(wanted: float, size: float) -> float:
    """A power of two, which rounds nothing."""
    return float(2.0 ** round(np.log2(wanted / size)))
