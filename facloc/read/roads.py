"""A study's places on the road network: which are too far from it, and the routes between the others."""

import platform
import sys
from dataclasses import replace

import numpy as np

from facloc.arrays import Floats, Mask
from facloc.errors import InputError, counted, inert, listing, rounded
from facloc.model.cost_model import inbound
from facloc.model.distances import RoadMatrix
from facloc.model.places import Places
from facloc.model.problem import Problem
from facloc.parallel.runner import Progress
from facloc.read.meanings.faults import Fault
from facloc.records import record
from facloc.roads.router import Router
from facloc.settings import MAX_SNAP_KM, Settings
from facloc.spatial.geometry import per_kilometre
from facloc.values import MOST_PAIRS, Measure, Server

_EXTRACTS = (".pbf", ".osm", ".osm.bz2", ".osm.gz")


@record
class Roads:
    router: Router
    max_snap: float  # In kilometres.
    units: str

    def gaps(self, coordinates: Floats) -> Floats:
        """Each place's kilometres from a road: infinite outside the map, and 0 where its coordinates are unusable."""
        gaps, is_known = np.zeros(coordinates.shape[1]), (np.abs(coordinates.T) <= (90, 180)).all(axis=1)
        if is_known.any():
            gaps[is_known] = self.router.gaps(coordinates[:, is_known], self.max_snap)
        return gaps

    def faults(self, coordinates: Floats) -> list[Fault]:
        gaps, name = self.gaps(coordinates), self.router.name
        is_far = (gaps > self.max_snap) & (gaps < np.inf)
        limit, nearest = (self._length(km) for km in (self.max_snap, gaps.min(where=is_far, initial=np.inf)))
        return [
            Fault(gaps == np.inf, f"the place is outside {name}", "Correct its coordinates or use a larger map"),
            Fault(
                is_far,
                f"the place is {nearest}{' or more' * int(is_far.sum() > 1)} from any road of {name}",
                f"Correct its coordinates, use a map that covers it or raise max_snap from {limit}",
            ),
        ]

    def _length(self, kilometres: float) -> str:
        return f"{rounded(kilometres * per_kilometre(self.units), 3)} {self.units}"

    def lengths(self, origins: Floats, destinations: Floats) -> tuple[Floats, Floats]:
        """Distances in the study's units, and minutes."""
        if origins.shape[1] * destinations.shape[1] > MOST_PAIRS:
            raise InputError(
                f"{origins.shape[1]:,} places and {destinations.shape[1]:,} sites need more than the limit of "
                f"{MOST_PAIRS:,} routes. Merge sites, or give fewer candidates."
            )
        kilometres, minutes = self.router.routes(origins, destinations, self.max_snap)
        return kilometres * per_kilometre(self.units), minutes


def open_roads(settings: Settings, progress: Progress | None, router: Router | None = None) -> Roads:
    """`router` is one that is already open on the same roads."""
    units, snap = settings.units or "km", settings.max_snap or Measure(MAX_SNAP_KM, "km")
    router = router or _router(settings, progress)
    router.progress = progress
    return Roads(router, snap.standard if isinstance(snap, Measure) else snap / per_kilometre(units), units)


def _router(settings: Settings, progress: Progress | None) -> Router:
    source = settings.roads
    assert source is not None
    if isinstance(source, Server):
        from facloc.roads.server import ServerRouter

        return ServerRouter(source)
    if not source.name.lower().endswith(_EXTRACTS):
        raise settings.error(
            "roads", "give an OpenStreetMap extract that ends in .osm.pbf, or an address such as http://localhost:5000."
        )
    try:
        from facloc.roads.extract import ExtractRouter
    except ImportError:
        python = f"Python 3.12 or later (this is {platform.python_version()}) and " * (sys.version_info < (3, 12))
        raise settings.error(
            "roads",
            f"an extract needs {python}the extra 'roads', with osrm-bindings. In facloc's folder, run: "
            f"python{'3.12' * bool(python)} -m pip install '.[roads]'. An OSRM server's address needs no extra.",
        ) from None
    return ExtractRouter(source, progress)


def on_roads(problem: Problem, roads: Roads) -> tuple[Problem, list[str]]:
    """The problem by road, without the candidates that no goods can reach, and a note on those."""
    places = replace(problem.places, matrix_row=np.arange(len(problem.places)))
    assert places.coordinates is not None
    problem = _routed(replace(problem, places=places), roads, places.coordinates)
    refuse_unsupplied(problem, places[places.is_given])
    is_stranded = is_unsupplied(problem, places)
    if is_stranded.all():
        raise InputError("no road leads from the sources to any place for a facility. Check their coordinates.")
    named, kept = [inert(name) for name in places.ids[is_stranded] if name], places[~is_stranded]
    note = f"Left out {counted(len(named), 'candidate')} with no road from the sources: {listing(named)}."
    return replace(problem, places=replace(kept, index=np.arange(len(kept)))), [note] * bool(named)


def with_places(problem: Problem, roads: Roads, places: Places) -> tuple[Problem, Places]:
    """The problem with routes from more places, and those places. A shortlist takes in all that goods can reach."""
    assert isinstance(problem.distances, RoadMatrix) and places.coordinates is not None
    origins, listed = problem.distances.origins, problem.places
    problem = _routed(problem, roads, np.hstack([origins, places.coordinates]))
    places = replace(places, matrix_row=origins.shape[1] + np.arange(len(places)))
    if not problem.shortlisted:
        return problem, places
    places = replace(places, index=listed.index[-1] + 1 + np.arange(len(places)))
    return replace(problem, places=listed + places[~is_unsupplied(problem, places)]), places


def _routed(problem: Problem, roads: Roads, origins: Floats) -> Problem:
    sites, rules, sources = problem.sites.coordinates, problem.rules, problem.sources
    assert sites is not None
    matrix = RoadMatrix(origins, *roads.lengths(origins, sites), rules.range_minutes)
    rules = rules if rules.range_minutes is None else replace(rules, max_distance=matrix.range)
    sources = sources and replace(sources, legs=roads.lengths(sources.coordinates, origins)[0])
    return replace(problem, distances=matrix, rules=rules, sources=sources)


def is_unsupplied(problem: Problem, places: Places) -> Mask:
    return inbound(problem, places) == np.inf


def refuse_unsupplied(problem: Problem, places: Places) -> None:
    if stranded := [inert(name) for name in places.ids[is_unsupplied(problem, places)]]:
        raise InputError(f"no road leads from the sources to {listing(stranded)}. Check the coordinates of both.")
