"""Every site to its cheapest allowed facility, which is the best assignment unless a limit binds."""

from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.solution import Assignment, Solution


def assign_cheapest(problem: Problem, facilities: Places) -> Assignment:
    return Assignment(problem.sites.rows, *problem.distances.nearest(facilities), problem.sites.demand)


def assignment_of(problem: Problem, solution: Solution) -> Assignment:
    return solution.rationed or assign_cheapest(problem, solution.facilities)
