"""Drawing sites and facilities on one pair of axes."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.font_manager import FontProperties
from matplotlib.patheffects import withStroke
from matplotlib.textpath import TextToPath

from facloc.arrays import Floats, Ints
from facloc.errors import inert
from facloc.model import cost_model
from facloc.model.places import Places
from facloc.model.solution import Assignment
from facloc.render.maps.basemap import LAYERS, lines_within
from facloc.render.maps.choice import MOST_RINGS, MOST_SPOKES
from facloc.render.maps.colours import INK, is_left_out
from facloc.render.maps.frame import Frame
from facloc.render.maps.labels import MOST_LABELS, placed_labels

_LINE_COLOURS = {"land": "#a7b1bc", "lakes": "#a7b1bc", "borders": "#a7b1bc", "states": "#dde2e7"}
_MOST_DOTS = 5000
_PIXELS, _LINE_POINTS = 330, 700  # Across the map.
_FULL_SIZE_MARKERS, _MARKER_RADIUS, _FONT_SIZE, _LONGEST_LABEL = 20, 6.5, 8, 18


class Atlas(Frame):
    """The view that all maps of one problem share."""

    def draw(
        self, axes: Axes, facilities: Places, names: Sequence[str], hues: Sequence[str], served: Assignment
    ) -> None:
        coordinates, kept = facilities.coordinates, facilities.exists
        assert coordinates is not None
        places, colours = self.flat(coordinates), to_rgba_array([*hues])
        self._frame(axes)
        self._sites(axes, places, np.vstack([colours, to_rgba_array([INK])]), served)
        self._circles(axes, coordinates, colours)
        scale = float(np.clip((_FULL_SIZE_MARKERS / len(names)) ** 0.7, 0.15, 1))
        for chosen, marker, size in ((kept, "s", 70), (~kept, "*", 210)):
            x, y = places[:, chosen]
            axes.scatter(x, y, size * scale, colours[chosen], marker=marker, ec=INK, lw=scale**0.5, zorder=5)
        others = self._closed_and_sources(axes, facilities)
        if len(names) <= MOST_LABELS:
            self._labels(axes, np.hstack([places, *others]), names, _MARKER_RADIUS * scale**0.5)

    def _labels(self, axes: Axes, markers: Floats, names: Sequence[str], radius: float) -> None:
        """Sizes are in points."""
        axes.apply_aspect()
        size = np.array(axes.bbox.size) * 72 / axes.figure.dpi
        texts, font, measure = (
            [inert(name)[:_LONGEST_LABEL] for name in names],
            FontProperties(size=_FONT_SIZE),
            TextToPath(),
        )
        widths = [1.1 * measure.get_text_width_height_descent(text, font, False)[0] + 1 for text in texts]
        on_paper = self.scaled(markers, size[0])
        for label in placed_labels(on_paper, radius, widths, 1.25 * _FONT_SIZE, size):
            (x, y), at = on_paper[:, label.marker], tuple(markers[:, label.marker])
            halo = [withStroke(linewidth=2.5, foreground="white")]
            style = {"ha": "center", "va": "center", "fontsize": _FONT_SIZE, "zorder": 6, "path_effects": halo}
            axes.annotate(texts[label.marker], at, (label.x - x, y - label.y), textcoords="offset points", **style)  # type: ignore[arg-type]
            if label.leader is not None:
                step = (np.array(label.leader) - (x, y)) * (self.high - self.low) / size * (1, -1)
                axes.plot(*np.array([at, at + step]).T, color=INK, linewidth=0.6, zorder=4.8)

    def _closed_and_sources(self, axes: Axes, facilities: Places) -> list[Floats]:
        closed, sources, drawn = cost_model.closed(self.problem, facilities), self.problem.sources, []
        if len(closed) and closed.coordinates is not None:
            drawn.append(self.flat(closed.coordinates))
            axes.scatter(drawn[-1][0], drawn[-1][1], 70, "white", marker="X", ec=INK, zorder=4.5)
        if sources is not None:
            drawn.append(self.flat(sources.coordinates))
            axes.scatter(drawn[-1][0], drawn[-1][1], 150, "none", marker="v", ec=INK, lw=1.2, zorder=6)
        return drawn

    def _frame(self, axes: Axes) -> None:
        axes.set(xlim=(self.low[0], self.high[0]), ylim=(self.low[1], self.high[1]), aspect=self.stretch)
        axes.locator_params(nbins=5)
        axes.spines[:].set(visible=True, color="#cbd2d9")
        if self.globe:
            axes.xaxis.set_major_formatter(lambda x, _: _angle((x + 180) % 360 - 180, "EW"))
            axes.yaxis.set_major_formatter(lambda y, _: _angle(y, "NS") if abs(y) <= 90 else "")
            for layer, (x, y) in self._base_lines.items():
                axes.plot(x, y, color=_LINE_COLOURS[layer], linewidth=0.45, zorder=1)

    @cached_property
    def _base_lines(self) -> dict[str, Floats]:
        size = self.high - self.low
        low, high = self.low - size / 10, self.high + size / 10
        return {layer: lines_within(layer, low, high, size[0] / _LINE_POINTS).with_gaps() for layer in LAYERS}

    @cached_property
    def _raster(self) -> tuple[Ints, Ints, Floats]:
        """The grid's size, each site's pixel (one past the last if it is outside), and each pixel's opacity."""
        size = np.array([1, self.shape])
        grid = np.ceil(_PIXELS * size / size.max()).astype(int)
        scaled = (self.sites - self.low[:, None]) * (grid / (self.high - self.low))[:, None]
        across, up = scaled.clip(0, grid[:, None] - 1).astype(np.int32)
        pixels = np.where(self.is_inside, up * grid[0] + across, grid.prod())
        mass = np.bincount(pixels, self.problem.sites.demand, grid.prod() + 1)
        rank = np.searchsorted(np.sort(mass[mass > 0]), mass) / max((mass > 0).sum(), 1)
        return grid, pixels, np.where(np.bincount(pixels, minlength=len(mass)) > 0, 0.3 + 0.7 * rank**2, 0)

    def _sites(self, axes: Axes, places: Floats, colours: Floats, served: Assignment) -> None:
        """The last colour is for the sites that are left out."""
        is_out, demand = is_left_out(self.problem, served), self.problem.sites.demand
        facility = np.where(is_out, -1, served.facility)
        if len(demand) > _MOST_DOTS:
            grid, pixels, opacity = self._raster
            owner = np.zeros(len(opacity), np.intp)
            owner[pixels[served.site]] = facility
            image = colours[owner]
            image[:, 3] = opacity
            picture = (255 * image[:-1]).astype(np.uint8).reshape(*grid[::-1], 4)
            extent = (self.low[0], self.high[0], self.low[1], self.high[1])
            axes.imshow(picture, extent=extent, origin="lower", aspect=self.stretch, interpolation="nearest", zorder=2)
            return
        sites = self.sites[:, served.site]
        if len(demand) <= MOST_SPOKES:
            spokes = np.stack([sites.T, places[:, facility].T], axis=1)[~is_out]
            axes.add_collection(LineCollection(list(spokes), colors=colours[facility[~is_out]], lw=0.6, alpha=0.4))
        usual = float(np.clip(2500 / len(demand), 2, 34))
        sizes = np.clip(usual * served.demand / demand.mean(), usual / 4, 320)
        order = np.argsort(-sizes, kind="stable")
        order = order[~is_out[order]]
        axes.scatter(
            sites[0, order], sites[1, order], sizes[order], colours[facility[order]], alpha=0.75, lw=0, zorder=3
        )
        if is_out.any():
            x, y = sites[:, is_out]
            axes.scatter(x, y, np.clip(sizes[is_out], 3, 40), INK, marker="x", lw=0.6, alpha=0.75, zorder=3)

    def _circles(self, axes: Axes, coordinates: Floats, colours: Floats) -> None:
        rules = self.problem.rules
        for radius, dashes in ((rules.max_distance, "--"), (rules.service_distance, ":")):
            if radius < np.inf and not self.problem.on_matrix and len(colours) <= MOST_RINGS:
                for place, colour in zip(coordinates.T, colours, strict=True):
                    x, y = self.ring(place, radius)
                    axes.plot(x, y, dashes, color=colour, linewidth=0.9, zorder=4)


def _angle(degrees: float, hemispheres: str) -> str:
    return f"{abs(degrees):.6g}°" + ("" if round(abs(degrees), 9) in (0, 180) else hemispheres[int(degrees < 0)])
