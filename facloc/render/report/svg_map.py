"""The report's map, as the parts of one SVG picture, and the data that its script shows on demand."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len

from facloc.arrays import Floats, Ints, smallest
from facloc.errors import inert
from facloc.model import cost_model
from facloc.render.maps.basemap import LAYERS, lines_within
from facloc.render.maps.choice import MOST_RINGS, MOST_SPOKES
from facloc.render.maps.colours import colours_by_name, is_left_out
from facloc.render.maps.frame import Frame
from facloc.render.maps.labels import LAYOUT, MOST_LABELS, placed_labels
from facloc.render.report.voice import Voice, cut, is_code
from facloc.results.naming import placed_by_facloc
from facloc.results.result import Facility, Option

WIDTH = 20_000  # In whole units, which stay sharp at the closest zoom.
SCREENS = {"narrow": 340, "middling": 600, "wide": 880}  # The pixels for which labels are laid out without a script.
FONT_PIXELS, MARKER_PIXELS = 12, 8
_DOT_PIXELS = (2.5, 4, 6.5, 10)
_DOT_DEMANDS = (0.5, 2, 8)  # Times the mean.
_MOST_BASE_POINTS = 50_000
_THINNING_CELLS, _MOST_RANKED = 400, 300_000
_LONGEST_LABEL, _LONGEST_SITE = 22, 60


class Marker(NamedTuple):
    x: int
    y: int
    kind: str  # new, kept, closed or source.
    colour: str
    label: str
    about: str


class SvgMap:
    """The first of the `options` sets the frame. At most `most_sites` are drawn."""

    def __init__(self, voice: Voice, options: Sequence[Option], coordinates: Floats, most_sites: int) -> None:
        self.voice, self.problem = voice, voice.problem
        self.frame = frame = Frame(self.problem, coordinates, with_outlying=False)
        self.height, self.colours = round(WIDTH * frame.shape), colours_by_name(self.problem, options)
        self.rows = self._thinned(most_sites)
        self.sites = self._scaled(frame.sites[:, self.rows])
        sources = [] if self.problem.sources is None else [frame.flat(self.problem.sources.coordinates)]
        everything = np.hstack([frame.sites[:, self.rows], frame.flat(coordinates), *sources])
        margin = (frame.high - frame.low) / 4
        self._low = np.minimum(everything.min(axis=1), frame.low) - margin
        self._high = np.maximum(everything.max(axis=1), frame.high) + margin

    def _scaled(self, flat: Floats) -> Ints:
        return self.frame.scaled(flat, WIDTH).clip(-1e9, 1e9).round().astype(np.int64)

    def _thinned(self, most: int) -> Ints:
        """The largest sites, and then the largest in each part of the map, the second largest, and so on."""
        demand, rows = self.problem.sites.demand, self.problem.sites.rows
        if len(rows) <= most:
            return rows
        largest, rows = smallest(-demand, most // 4), rows[:: len(rows) // _MOST_RANKED + 1]
        across, down = self._scaled(self.frame.sites[:, rows]) // (WIDTH // _THINNING_CELLS)
        order = np.lexsort((-demand[rows], across, down))
        is_first = (np.diff(across[order], prepend=np.nan) != 0) | (np.diff(down[order], prepend=np.nan) != 0)
        rank = np.arange(len(rows)) - np.maximum.accumulate(np.where(is_first, np.arange(len(rows)), 0))
        spread = rows[order][np.lexsort((-demand[rows][order], rank))]
        return np.sort(np.append(largest, spread[~np.isin(spread, largest)][: most - len(largest)]))

    def base(self) -> dict[str, str]:
        """Each layer's path."""
        detail = (self.frame.high[0] - self.frame.low[0]) / 4000
        while self.frame.globe:
            layers = {name: lines_within(name, self._low, self._high, detail) for name in LAYERS}
            if sum(len(lines.line) for lines in layers.values()) <= _MOST_BASE_POINTS:
                return {name: self._path(lines.with_gaps()) for name, lines in layers.items()}
            detail *= 1.6
        return {}

    def _path(self, flat: Floats) -> str:
        """Lines with NaN between them."""
        is_gap = np.isnan(flat[0])
        points, is_start = self._scaled(flat[:, ~is_gap]), np.append(True, is_gap)[:-1][~is_gap]
        steps = np.diff(points, prepend=0).T.tolist()
        return "".join(
            f"{'m' if start else ' '}{x} {y}" for start, (x, y) in zip(is_start.tolist(), steps, strict=True)
        )

    def markers(self, option: Option) -> list[Marker]:
        assert option.solution is not None and option.solution.facilities.coordinates is not None
        voice, total, places = self.voice, self.voice.result.total_demand, option.solution.facilities
        names, placed = voice.names(option), {facility.id for facility in placed_by_facloc(option)}

        def at(coordinates: Floats | None) -> list[list[int]]:
            return [] if coordinates is None else self._scaled(self.frame.flat(coordinates)).T.tolist()

        def label(facility: Facility) -> str:
            name, town = facility.id, (facility.town or "").rpartition(", ")[0]
            if town and (name in placed or name == facility.town or is_code(name)):
                name = f"{name} {town}" if name in placed else town
            return inert(cut(name, _LONGEST_LABEL))

        markers = [
            Marker(
                x,
                y,
                "kept" if f.existing else "new",
                self.colours[f.id],
                label(f),
                inert(f"{names[f.id]}: serves {f.sites:,} of the sites, and {f.demand / total:.1%} of demand"),
            )
            for f, (x, y) in zip(option.facilities, at(places.coordinates), strict=True)
        ]
        closed, sources = cost_model.closed(self.problem, places), self.problem.sources
        others = [("closed", "closes", closed.ids, closed.coordinates)]
        others += [] if sources is None else [("source", "source", np.array(sources.ids), sources.coordinates)]
        for kind, fate, ids, coordinates in others:
            markers += [
                Marker(
                    x, y, kind, "#fff", inert(f"{cut(name, _LONGEST_LABEL)} ({fate})"), inert(f"{cut(name)} ({fate})")
                )
                for name, (x, y) in zip(ids, at(coordinates), strict=False)
            ]
        return markers

    def labels(self, markers: Sequence[Marker]) -> dict[str, list[dict[str, Any]]]:
        """For each of the SCREENS."""
        points, laid_out = np.array([marker[:2] for marker in markers], float).T, {}
        texts = [marker.label for marker in markers] if len(markers) <= MOST_LABELS else []
        for screen, pixels in SCREENS.items():
            unit = WIDTH / pixels
            widths = [_width_in_ems(text) * FONT_PIXELS * unit for text in texts]
            found = placed_labels(
                points, MARKER_PIXELS * unit, widths, 1.4 * FONT_PIXELS * unit, np.array([WIDTH, self.height])
            )
            laid_out[screen] = [
                label._asdict()
                | {"text": texts[label.marker], "width": widths[label.marker], "at": markers[label.marker]}
                for label in found
                if 0 <= markers[label.marker].x <= WIDTH and 0 <= markers[label.marker].y <= self.height
            ]
        return laid_out

    def layer(self, option: Option) -> tuple[dict[str, Any], dict[str, Any]]:
        """What is drawn of one option, and its data for the script."""
        served, markers, demand = self.voice.result.served(option), self.markers(option), self.problem.sites.demand
        entries = np.flatnonzero(np.isin(served.site, self.rows))
        entries = entries[np.lexsort((-served.demand[entries], served.site[entries]))]
        dot, facility = np.searchsorted(self.rows, served.site[entries]), served.facility[entries]
        is_out, is_main = is_left_out(self.problem, served)[entries], np.diff(dot, prepend=-1) > 0
        hues = np.where(is_out, "", np.array([marker.colour for marker in markers])[facility])
        sizes = np.searchsorted(_DOT_DEMANDS, demand[self.rows[dot]] / demand.mean())
        scale, spokes, dots = float(np.clip((300 / len(self.rows)) ** 0.3, 0.5, 1.6)), {}, []
        for hue in np.unique(hues):
            for size in np.unique(sizes[hues == hue])[::-1]:
                steps = np.diff(self.sites[:, dot[is_main & (hues == hue) & (sizes == size)]], prepend=0).T.tolist()
                dots.append((hue, round(scale * _DOT_PIXELS[size], 1), "".join(f"m{x - 1} {y}h1" for x, y in steps)))
            if hue and len(demand) <= MOST_SPOKES:
                ends = zip(self.sites[:, dot[hues == hue]].T.tolist(), facility[hues == hue], strict=True)
                spokes[hue] = "".join(f"M{x} {y} {markers[j].x} {markers[j].y}" for (x, y), j in ends)
        drawn = {
            "dots": dots,
            "spokes": spokes,
            "rings": self._rings(option),
            "markers": markers,
            "has_left_out": is_out.any(),
        }
        data = {
            "markers": [[marker.x, marker.y, marker.label, marker.about] for marker in markers],
            "names": [inert(name) for name in self.voice.names(option).values()],
            "site": None if is_main.all() else dot.tolist(),
            "facility": np.where(served.distance[entries] < np.inf, facility, -1).tolist(),
            "distance": _briefly(served.distance[entries]),
            "minutes": None if served.minutes is None else _briefly(served.minutes[entries]),
            "out": np.flatnonzero(is_out).tolist(),
        }
        return drawn, data

    def _rings(self, option: Option) -> list[tuple[str, str]]:
        """The service distance, or else the range, where that is a circle."""
        assert option.solution is not None and option.solution.facilities.coordinates is not None
        if self.ring_key is None or option.k > MOST_RINGS:
            return []
        radius, places = getattr(self.problem.rules, self.ring_key), option.solution.facilities.coordinates.T
        pairs = zip(option.facilities, places, strict=True)
        return [(self.colours[facility.id], self._path(self.frame.ring(place, radius))) for facility, place in pairs]

    @property
    def ring_key(self) -> str | None:
        keys = [key for key in ("service_distance", "max_distance") if getattr(self.problem.rules, key) < np.inf]
        return keys[0] if keys and not self.problem.on_matrix else None

    def shared_data(self) -> dict[str, Any]:
        (left, right), (bottom, top) = self._scaled(np.stack([self._low, self._high], axis=1)).tolist()
        return {
            "size": [WIDTH, self.height],
            "extent": [left, top, right, bottom],
            "names": [inert(cut(name, _LONGEST_SITE)) for name in self.voice.result.site_names(self.rows)],
            "x": self.sites[0].tolist(),
            "y": self.sites[1].tolist(),
            "units": inert(self.voice.length(1).removeprefix("1")),
            "font": FONT_PIXELS,
            "radius": MARKER_PIXELS,
            "layout": LAYOUT,
        }


def _briefly(figures: Floats) -> list[float]:
    """To three digits."""
    return [
        int(brief) if (brief := float(f"{figure:.3g}")) >= 100 else brief
        for figure in np.nan_to_num(figures, posinf=0).tolist()
    ]


def _width_in_ems(text: str) -> float:
    """Near enough for any sans-serif font. The page holds each label to this width."""
    widths = (
        0.3 if c in " .,'iljtfrI()" else 0.88 if c in "mwMW" else 0.7 if c.isupper() else 0.57 * cell_len(c)
        for c in text
    )
    return sum(widths) + 0.1
