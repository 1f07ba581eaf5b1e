"""Every site to its cheapest allowed facility, which is the best assignment unless a limit binds."""

import numpy as np

from facloc.arrays import blocks
from facloc.model import cost_model
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.model.solution import Assignment, Solution


def assign_nearest(problem: Problem, facilities: Places) -> Assignment:
    return Assignment(problem.sites.rows, *problem.distances.nearest(facilities), problem.sites.demand)


def assign_cheapest(problem: Problem, facilities: Places) -> Assignment:
    sites = problem.sites
    lanes = None if problem.nearest_is_cheapest else cost_model.lanes(problem, facilities, sites.tariff)
    if lanes is None:
        return assign_nearest(problem, facilities)
    labels, distance = np.empty(len(sites), np.intp), np.empty(len(sites))
    for part in blocks(len(sites), len(facilities)):
        matrix = problem.distances.between(facilities, part)
        labels[part] = lanes.sites(part).cheapest(matrix, problem.rules.longest_allowed)
        distance[part] = np.take_along_axis(matrix, labels[None, part], axis=0)[0]
    return Assignment(sites.rows, labels, distance, sites.demand)


def assignment_of(problem: Problem, solution: Solution) -> Assignment:
    return solution.rationed or assign_cheapest(problem, solution.facilities)
