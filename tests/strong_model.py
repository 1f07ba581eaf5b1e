"""An integer model that shares no code with facloc, and maps on which capacities bite."""

import numpy as np
import reference
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import eye, hstack, kron


def lumpy(count, seed):
    """A dense city with a thin countryside, as real maps are."""
    rng = np.random.default_rng(seed)
    points = np.where(rng.random((count, 1)) < 0.6, rng.normal(150, 15, (count, 2)), rng.uniform(0, 1000, (count, 2)))
    return points, np.ceil(rng.lognormal(3, 0.5, count))


def least(case, whole):
    """The optimum of the strong model; unless `whole`, of its linear relaxation."""
    apart = reference.distances(case.candidates, case.points, False)
    (places, sites), demand = apart.shape, case.demand
    flows, nothing = places * sites, np.zeros(places)
    far = np.append(((apart > case.limit("service_distance")) * demand).ravel(), nothing)
    rules = [
        LinearConstraint(hstack([kron(np.ones((1, places)), eye(sites)), np.zeros((sites, places))]), 1, 1),
        LinearConstraint(hstack([eye(flows), -kron(eye(places), np.ones((sites, 1)))]), ub=0),
        LinearConstraint(
            hstack([kron(eye(places), demand[None]), -min(case.limit("capacity"), demand.sum()) * eye(places)]), ub=0
        ),
        LinearConstraint(np.append(np.zeros(flows), nothing + 1), case.k, case.k),
        LinearConstraint(far, ub=(1 - case.rules.get("service_share", 0)) * demand.sum()),
    ]
    return milp(np.append((apart * demand).ravel(), nothing), constraints=rules, integrality=whole, bounds=(0, 1)).fun
