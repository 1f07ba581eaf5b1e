"""One study, ready to answer for any counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from facloc.model.problem import Places, Problem
from facloc.model.solution import Outcome
from facloc.parallel.runner import Progress, Runner
from facloc.read.study import Study
from facloc.solvers.bounds.anywhere import AnyCount, bound_any_count
from facloc.solvers.effort import Work
from facloc.solvers.ground import Ground
from facloc.solvers.solve import judge, place

_SLIGHT = 300  # Sites × facilities, below which starting workers takes longer than the work.


class Solver:
    """It also solves the study's relatives: the same sites under other costs, rules or objectives."""

    def __init__(self, study: Study, progress: Progress | None) -> None:
        self.problem, self.settings = study.problem, study.settings
        self.ground = Ground(study.problem)
        self.runner = Runner(study.settings, len(study.problem.sites), progress)
        self._grounds = {study.problem.objective.power: self.ground}

    def _ground_for(self, problem: Problem) -> Ground:
        if problem.objective.power not in self._grounds:
            self._grounds[problem.objective.power] = Ground(problem)
        return self._grounds[problem.objective.power]

    def outcomes(
        self,
        problem: Problem,
        counts: Sequence[int],
        starts: Mapping[int, Sequence[Places]] | None = None,
        proving: bool = True,
    ) -> list[Outcome]:
        ground, known, prove = self._ground_for(problem), starts or {}, self.settings.prove and proving

        def job(k: int, work: Work) -> Outcome:
            return place(problem, ground, k, replace(work, proving=proving), prove, known.get(k, ()))

        slight = problem.plain and len(problem.sites) * sum(counts) < _SLIGHT and self.settings.effort != "thorough"
        return self.runner.map(job, counts, heavy=not slight)

    def judged(self, networks: Sequence[Places]) -> list[Outcome]:
        """Given networks with their figures, and the proof where one cannot keep the rules."""
        problem = self.problem

        def job(index: int, work: Work) -> Outcome:
            return judge(problem, self.ground, networks[index], work)

        return self.runner.map(job, range(len(networks)), heavy=problem.capacitated)

    def any_count(self, problem: Problem) -> AnyCount:
        return self.runner.map(lambda _, work: bound_any_count(problem, self._ground_for(problem), work), [0])[0]
