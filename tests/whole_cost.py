"""Small studies with every cost, and their least totals by enumeration. It shares no code with facloc."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from reference import ROUNDING, distances
from scipy.optimize import linprog, minimize


@dataclass
class Study:
    """`given` are facloc's settings, from which everything here is worked out."""

    given: dict
    axes: tuple
    matrix: dict | None = None

    def get(self, key, default=0.0):
        return self.given.get(key, default)

    def at(self, rows):
        return np.array([[row[axis] for axis in self.axes] for row in rows])

    def apart(self, first, second):
        return distances(self.at(first), self.at(second), self.axes[0] == "lat") * self.get("circuity", 1)

    @property
    def demand(self):
        return np.array([site["demand"] for site in self.given["sites"]])

    def trips(self, network):
        if self.matrix:
            return np.array([self.matrix[place["id"]] for place in network]).T
        return self.apart(self.given["sites"], network)

    def lanes(self, network):
        """(sites, facilities)."""
        sources, inbound = self.get("sources", []), 0
        if sources:
            rates = np.array([source.get("inbound_rate", self.given["inbound_rate"]) for source in sources])
            legs = self.apart(network, sources) * rates
            inbound = legs @ [source["share"] for source in sources] if "share" in sources[0] else legs.min(axis=1)
        handling = np.array([place.get("handling_cost", self.get("handling_cost")) for place in network])
        rates = np.array([site.get("transport_rate", self.given["transport_rate"]) for site in self.given["sites"]])
        freight = (rates * self.demand)[:, None] * np.minimum(self.trips(network), 1e9)
        return np.maximum(self.get("min_charge") * (self.demand > 0)[:, None], freight) + np.outer(
            self.demand, handling + inbound
        )

    def closing_cost(self, place):
        return place.get("closing_cost", self.given.get("closing_cost"))

    def total(self, network, lanes):
        years = np.arange(1, self.given["years"] + 1)
        annuity, existing = ((1 + self.given["discount_rate"]) ** -years).sum(), self.get("existing", [])
        building = sum(place.get("plant_cost", self.given["plant_cost"]) for place in network if place not in existing)
        if (loan := building - self.get("budget", np.inf)) > 1e-9:
            if "loan_rate" not in self.given:
                return np.inf
            building += loan * (annuity / ((1.0 + self.given["loan_rate"]) ** -years).sum() - 1)
        closing = sum(self.closing_cost(place) for place in existing if place not in network)
        yearly = self.given["overhead"] * len(network) + self.get("inventory_cost") * np.sqrt(len(network))
        return building + closing + annuity * (yearly + self.given["trips_per_year"] * lanes)

    def least_lanes(self, network):
        lanes, trips, demand, capacity = (
            self.lanes(network),
            self.trips(network),
            self.demand,
            self.get("capacity", 1e9),
        )
        (sites, k), far = lanes.shape, trips > self.get("service_distance", np.inf) * ROUNDING
        allowed, spare = (
            trips <= self.get("max_distance", 1e99) * ROUNDING,
            (1 - self.get("service_share")) * demand.sum(),
        )
        if self.get("split"):
            loads = np.kron(demand, np.eye(k))
            limits = np.vstack([loads, (far * demand[:, None]).ravel()]), [capacity] * k + [spare]
            whole = np.kron(np.eye(sites), np.ones(k)), np.ones(sites)
            found = linprog(
                np.where(allowed, lanes, 0).ravel(), *limits, *whole, [(0, int(ok)) for ok in allowed.ravel()]
            )
            return found.fun if found.status == 0 else np.inf
        choices, rows = np.array(list(product(range(k), repeat=sites))), np.arange(sites)
        loads = ((choices[:, :, None] == np.arange(k)) * demand[:, None]).sum(axis=1)
        keeps = (loads <= capacity).all(axis=1) & allowed[rows, choices].all(axis=1)
        keeps &= far[rows, choices] @ demand <= spare + 1e-9
        return lanes[rows, choices].sum(axis=1)[keeps].min(initial=np.inf)

    @property
    def forced(self):
        return [place for place in self.get("existing", []) if self.closing_cost(place) is None] + self.get(
            "must_open", []
        )

    @property
    def closable(self):
        return [place for place in self.get("existing", []) if self.closing_cost(place) is not None]

    def optimum_among(self, candidates, k):
        networks = (
            [*self.forced, *chosen] for chosen in combinations(self.closable + candidates, k - len(self.forced))
        )
        return min((self.total(network, self.least_lanes(network)) for network in networks), default=np.inf)

    def optimum_anywhere(self, k):
        """Over every partition into whole sites. It knows capacities, but no range or share."""
        sites, demand = self.given["sites"], self.demand

        def place(position):
            return dict(zip(self.axes, position, strict=True))

        @cache
        def least_for(members):
            def cost(position):
                return self.lanes([place(position)])[list(members), 0].sum()

            starts = sorted(self.at(sites + self.get("sources", [])), key=cost)
            options = {"xatol": 1e-7, "fatol": 1e-9}
            found = [minimize(cost, start + 0.01, method="Nelder-Mead", options=options).fun for start in starts[:3]]
            return min(cost(starts[0]), *found) if members else 0.0

        best = np.inf
        for count in range(min(len(self.closable), k - len(self.forced)) + 1):
            for kept in combinations(self.closable, count):
                listed = [*self.forced, *kept]
                lanes = self.lanes(listed) if listed else None
                for labels in map(np.array, product(range(k), repeat=len(sites))):
                    if np.bincount(labels, demand).max() <= self.get("capacity", np.inf):
                        paid = sum(lanes[labels == j, j].sum() for j in range(len(listed)))
                        paid += sum(least_for(tuple(np.flatnonzero(labels == j))) for j in range(len(listed), k))
                        best = min(best, self.total(listed + [{}] * (k - len(listed)), paid))
        return best

    def audit(self, result, option):
        """Work out the option's total from its facilities and assignments, and check every rule."""
        listed = {place["id"]: place for key in ("existing", "must_open", "candidates") for place in self.get(key, [])}
        network = [listed.get(f.id) or {axis: getattr(f, axis) for axis in self.axes} for f in option.facilities]
        served, ids = result.assignments(option), [facility.id for facility in option.facilities]
        site, place = [int(name[1:]) for name in served["id"]], [ids.index(name) for name in served["facility"]]
        demand, trips = served["demand"].to_numpy(), self.trips(network)[site, place]
        lanes = self.lanes(network)[site, place] @ (demand / np.maximum(self.demand[site], 1e-99))
        assert option.total_cost == pytest.approx(self.total(network, lanes), rel=1e-8)
        parts = ("building", "closing", "overhead", "inventory", "inbound", "handling", "transport")
        assert sum(getattr(option, f"{part}_cost") for part in parts) == pytest.approx(option.total_cost)
        assert len(network) == option.k
        assert all(place in network for place in self.forced)
        assert list(option.closed) == [place["id"] for place in self.closable if place not in network]
        assert np.bincount(place, demand).max() <= self.get("capacity", np.inf) * ROUNDING
        assert trips.max() <= self.get("max_distance", 1e99) * ROUNDING
        covered = demand[trips <= self.get("service_distance", np.inf) * ROUNDING].sum()
        assert covered * ROUNDING >= self.get("service_share") * demand.sum()


def random_study(seed, ground, features, sites=6):
    """`ground` is plane, globe or matrix, and `features` names the costs and rules to include."""
    rng = np.random.default_rng(seed)
    axes, unit = (("lat", "lon"), 250) if ground == "globe" else (("x", "y"), 1)

    def rows(prefix, count):
        points = rng.uniform(0, 10, (count, 2)) * ([2, 3] if ground == "globe" else 1) + 30 * (ground == "globe")
        return [
            {"id": f"{prefix}{i}", **dict(zip(axes, point.tolist(), strict=True))} for i, point in enumerate(points)
        ]

    given = {"sites": [row | {"demand": float(rng.integers(1, 10))} for row in rows("S", sites)]}
    given |= {"transport_rate": 0.5 / unit, "trips_per_year": 2, "years": 3, "discount_rate": 0.1}
    given |= {"plant_cost": 20.0, "overhead": 4.0} | ({} if ground == "globe" else {"x": "x", "y": "y"})
    if ground != "matrix":
        given["circuity"] = 1.2
    if "candidates" in features or ground == "matrix":
        given["candidates"] = rows("C", 4)
    if "mix" in features or "cheapest" in features:
        given |= {"sources": rows("O", 2), "inbound_rate": rng.uniform(0.1, 0.45) / unit}
        given["sources"][1]["inbound_rate"] = rng.uniform(0.1, 0.7) / unit
        for source, share in zip(given["sources"], (0.7, 0.3) * ("mix" in features), strict=False):
            source["share"] = share
    if "closing" in features:
        given["existing"] = rows("E", 3)
        given["existing"][0]["closing_cost"], given["existing"][1]["closing_cost"] = rng.uniform(-40, 50, 2).tolist()
        given |= {"closing_cost": 15.0} if rng.random() < 0.6 else {}
    if "forced" in features:
        given["must_open"] = [rows("M", 1)[0] | {"plant_cost": 33.0}]
    if "handling" in features:
        given["handling_cost"] = 0.6
        for place in [*given.get("existing", []), *given.get("candidates", [])][::2]:
            place["handling_cost"] = rng.uniform(0, 2)
    if "minimum" in features:
        given["min_charge"] = rng.uniform(3, 9)
    for site in given["sites"][::2] if "rates" in features else []:
        site["transport_rate"] = rng.uniform(0.1, 1.5) / unit
    total = sum(site["demand"] for site in given["sites"])
    rules = {
        "inventory": {"inventory_cost": 9.0},
        "capacity": {"capacity": np.ceil(0.42 * total)},
        "split": {"capacity": np.ceil(0.36 * total), "split": True},
        "range": {"max_distance": 5.5 * unit},
        "service": {"service_distance": 3.6 * unit, "service_share": 0.7},
        "budget": {"budget": 55.0 if "forced" in features else 25.0},
        "loan": {"budget": 25.0, "loan_rate": float(rng.choice([0.0, 0.6]))},
    }
    for name in set(features) & set(rules):
        given |= rules[name]
    if ground != "matrix":
        return Study(given, axes)
    places = [place["id"] for key in ("existing", "must_open", "candidates") for place in given.get(key, [])]
    matrix = {name: np.where(rng.random(sites) < 0.1, np.inf, rng.uniform(1, 8, sites).round(1)) for name in places}
    given["distances"] = {"id": [site["id"] for site in given["sites"]], **matrix}
    return Study(given, axes, matrix)
