"""Whole figures for --plot."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import IO, TYPE_CHECKING, Any, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from facloc.errors import inert, rounded
from facloc.render.charts import draw_curve, short_number
from facloc.render.maps import INK, PALETTE, Atlas, colours_for
from facloc.results.result import Option, Result
from facloc.solvers.assignment.cheapest import assign_cheapest

if TYPE_CHECKING:
    from facloc.study.clustering import Clustering
    from facloc.study.tracing import Trace

MOST_PANELS = 11
Item = TypeVar("Item")
Drawing = Callable[[], Figure]
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # Users' dollar signs are not formulas.
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "svg.hashsalt": "facloc",
    **dict.fromkeys(("text.color", "axes.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color", "axes.edgecolor"), "#616e7c"),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 8),
}
_UNDATED: dict[str, dict[str, Any]] = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}, ".png": {}}


def save(drawing: Drawing, file: IO[bytes], suffix: str, dpi: int = 130) -> None:
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()  # A matplotlibrc in the working folder is read in any case.
        mpl.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        speed: dict[str, Any] = {"pil_kwargs": {"compress_level": 4}} if suffix == ".png" else {}
        drawing().savefig(file, format=suffix[1:], dpi=dpi, metadata=_UNDATED[suffix], **speed)


def panels(count: int, shape: float, width: float = 5.0, footer: float = 0.0) -> tuple[Figure, list[Axes]]:
    """Axes of height over width `shape`, in rows. Margins are fixed, as fitting them would draw everything twice."""
    columns = count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 4
    rows, height = -(-count // columns), width * float(np.clip(shape, 0.45, 1.25))
    across, down = columns * (width + 0.85) + 0.1, rows * (height + 0.9) + footer
    figure = Figure(figsize=(across, down))
    corners = [
        (0.7 + i % columns * (width + 0.85), down - (i // columns + 1) * (height + 0.9) + 0.55) for i in range(count)
    ]
    return figure, [figure.add_axes((x / across, y / down, width / across, height / down)) for x, y in corners]


def spaced(items: Sequence[Item], keep: Item | None = None) -> list[Item]:
    """The items, or an even spread of them that includes `keep`."""
    picks = np.unique(np.linspace(0, len(items) - 1, min(len(items), MOST_PANELS)).round().astype(int))
    for position in (index for index, item in enumerate(items) if item is keep):
        picks[np.abs(picks - position).argmin()] = position
    return [items[index] for index in picks]


def mapped_options(result: Result) -> tuple[Atlas | None, list[Option]]:
    """The options to show, and their shared view unless coordinates are lacking."""
    options = spaced([option for option in result.options if option.solution is not None], result.recommended)
    coordinates = [option.solution.facilities.coordinates for option in options if option.solution]
    known = [values for values in coordinates if values is not None]
    if result.problem is None or result.problem.sites.coordinates is None or not 0 < len(known) == len(options):
        return None, options
    return Atlas(result.problem, np.hstack(known)), options


def draw_option(axes: Axes, atlas: Atlas, result: Result, option: Option) -> None:
    assert option.solution is not None and option.solution.facilities.coordinates is not None
    names = [facility.id for facility in option.facilities]
    atlas.draw(axes, option.solution.facilities, names, result.served(option))
    title = f"k = {option.k}" if option.name is None else f"{option.name[:24]} (k = {option.k})"
    title += ", recommended" if option is result.recommended else "" if option.feasible else ", not feasible"
    if option.avg_distance is not None:
        title += f": average {rounded(option.avg_distance)} {result.units or ''}"
    axes.set_title(inert(title), weight="bold" if option is result.recommended else "normal")


def add_key(figure: Figure, atlas: Atlas) -> None:
    problem = atlas.problem
    marks = [("o", 6, "Site"), ("*", 12, "New facility")]
    marks += [("s", 7, "Existing facility")] * bool(len(problem.places.existing))
    marks += [("X", 8, "Closed")] * bool(len(problem.places.closable)) + [("v", 8, "Source")] * bool(problem.sources)
    keys = [Line2D([], [], ls="", marker=m, ms=size, mfc="#cbd2d9", mec=INK, label=name) for m, size, name in marks]
    for radius, dashes, name in (
        (problem.rules.max_distance, "--", "Range"),
        (problem.rules.service_distance, ":", "Service"),
    ):
        if radius < np.inf and not problem.on_matrix:
            keys.append(Line2D([], [], ls=dashes, color=INK, lw=1, label=inert(f"{name} {problem.length(radius)}")))
    figure.legend(handles=keys, loc="lower center", ncols=len(keys), columnspacing=1.2, handletextpad=0.3)


def plot_result(result: Result) -> Drawing:
    def drawing() -> Figure:
        atlas, options = mapped_options(result)
        curve = sum(option.avg_distance is not None for option in result.options) > (atlas is not None)
        count = (len(options) if atlas else 0) + curve
        width = 8.0 if count == 1 else 5.0 if count <= 6 else 4.2
        figure, axes = panels(max(count, 1), atlas.shape if atlas else 0.6, width, footer=0.3)
        if atlas is not None:
            for panel, option in zip(axes, options, strict=False):
                draw_option(panel, atlas, result, option)
            add_key(figure, atlas)
        if curve:
            draw_curve(axes[-1], result)
        elif atlas is None:
            axes[0].set_axis_off()
            axes[0].set_title("No option is feasible, so there is nothing to draw.")
        return figure

    return drawing


def plot_trace(trace: Trace) -> Drawing:
    def drawing() -> Figure:
        problem = trace.problem
        atlas = Atlas(problem, np.hstack([np.array(step.positions).T for step in trace.rounds]))
        shown = spaced(trace.rounds)
        figure, axes = panels(len(shown), atlas.shape, 3.8, footer=0.3)
        for panel, step in zip(axes, shown, strict=True):
            now, before = (np.array(trace.rounds[max(index, 0)].positions).T for index in (step.round, step.round - 1))
            new = problem.geometry.embed(now)[:, len(problem.places.forced) :]
            facilities = problem.with_new(new)
            atlas.draw(panel, facilities, trace.facility_ids, assign_cheapest(problem, facilities))
            panel.plot(
                *np.stack([atlas.flat(before), atlas.flat(now)], axis=1),
                "o-",
                color=INK,
                lw=1,
                ms=3,
                mfc="white",
                zorder=4,
            )
            title = f"Round {step.round}" if step.round else "Start"
            changes = f", {step.changed:,} changed" if step.round else ""
            panel.set_title(f"{title}: cost {short_number(step.objective_value)}{changes}")
        add_key(figure, atlas)
        return figure

    return drawing


def plot_clustering(clustering: Clustering) -> Drawing:
    def drawing() -> Figure:
        options, chosen = clustering.options, clustering.chosen
        figure, axes = panels(1 + (len(options) > 1), 0.8)
        if len(options) > 1:
            axes[0].plot([o.k for o in options], [o.tot_withinss for o in options], "o-", color=PALETTE[0])
            axes[0].plot(chosen.k, chosen.tot_withinss, "o", ms=13, mfc="none", mec=INK)
            word = "elbow" if clustering.elbow_k else "best silhouette"
            axes[0].annotate(word, (chosen.k, chosen.tot_withinss), (9, 9), textcoords="offset points", weight="bold")
            axes[0].set(title="Sum of squares within clusters", xlabel="k", ylim=(0, None))
            axes[0].xaxis.set_major_locator(MaxNLocator(integer=True))
            axes[0].yaxis.set_major_formatter(short_number)
        _draw_clusters(axes[-1], clustering)
        return figure

    return drawing


def _draw_clusters(axes: Axes, clustering: Clustering) -> None:
    chosen, names = clustering.chosen, [inert(name)[:40] for name in clustering.columns]
    rows = np.random.default_rng(0).permutation(clustering.rows)[:20_000]
    flat, labels = clustering.features.values[:, rows], chosen.labels[rows]
    if len(names) > 2:
        centred = clustering.points[:, rows] - clustering.points[:, rows].mean(axis=1, keepdims=True)
        variances, directions = np.linalg.eigh(centred @ centred.T)
        flat = directions[:, :-3:-1].T @ centred
        names = [f"Principal component {i} ({variances[-i] / (variances.sum() or 1):.0%} of variance)" for i in (1, 2)]
    elif len(names) == 1:
        flat, names = np.vstack([flat, rows + 1]), [*names, "Row"]
    sizes = np.maximum(np.bincount(labels, minlength=chosen.k + 1), 1)
    centres = (np.array([np.bincount(labels, axis, chosen.k + 1) for axis in flat]) / sizes)[:, 1:]
    inside, size = labels > 0, float(np.clip(4000 / len(rows), 1.5, 22))
    colours = colours_for(centres / np.maximum(flat.std(axis=1, keepdims=True), 1e-300))
    axes.scatter(
        flat[0, inside],
        flat[1, inside],
        s=size,
        c=colours[labels[inside] - 1],
        alpha=0.75,
        linewidths=0,
        rasterized=len(rows) > 3000,
    )
    if not inside.all():
        axes.scatter(flat[0, ~inside], flat[1, ~inside], s=size, c=INK, marker="x", linewidths=0.7, label="Outlier")
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
    for number, (x, y) in enumerate(centres.T if chosen.k <= 30 and not clustering.kernel_width else [], 1):
        axes.text(
            x,
            y,
            str(number),
            ha="center",
            va="center",
            fontsize=8,
            bbox={"boxstyle": "circle,pad=0.2", "fc": "white", "ec": INK},
        )
    axes.set(title=f"k = {chosen.k}", xlabel=names[0], ylabel=names[1])
    axes.xaxis.set_major_formatter(short_number)
    axes.yaxis.set_major_formatter(short_number)
