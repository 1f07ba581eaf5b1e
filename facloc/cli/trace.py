from pathlib import Path
from typing import IO, Any

import click

from facloc.cli.options import FILE, Command, flag, output_flags, plot_flag, scenario_flag, setting_flags
from facloc.cli.outputs import Outputs
from facloc.cli.progress import progress_bar
from facloc.cli.results import settings_from
from facloc.cli.streams import tell
from facloc.read.study import input_paths
from facloc.render.other_pages import trace_page
from facloc.settings import Settings
from facloc.study.tracing import INITS, Trace, trace_settings

FORMATS = ("table", "csv", "json", "markdown")
_UNUSED = [
    name
    for name, key in Settings.specs().items()
    if (key.metadata["group"] in ("Money", "Network") and name != "existing")
    or name.startswith(("matrix", "prove", "name"))
]


@click.command(
    "trace",
    cls=Command,
    epilog="""\b
Examples:
  facloc trace warehouses.csv -k 3 --seed 2
  facloc trace warehouses.csv --start guess.csv --plot rounds.png""",
)
@click.argument("file", metavar="[SITES]", type=FILE, required=False)
@flag("--start", type=FILE, metavar="FILE", group="Study", help="A table of starting positions.")
@flag("--init", type=click.Choice(INITS), group="Study", help="How to draw the start. Default: random.")
@scenario_flag
@setting_flags(Settings, without=_UNUSED)
@output_flags(FORMATS)
@plot_flag
def command(file: Path | None, scenario: Path | None, start: Path | None, init: str | None, **flags: Any) -> int:
    """Show the classical algorithm step by step: assign each site, move each facility, repeat."""
    outputs = Outputs(flags.pop("output"), flags.pop("format_name"), FORMATS, plot=flags.pop("plot"))
    settings = settings_from(file, scenario, flags)
    outputs.check([file, scenario, start, *input_paths(settings)])
    with progress_bar() as progress:
        trace = trace_settings(settings, start, init, progress)

    def plot(target: IO[bytes]) -> None:
        from facloc.render.plots import plot_trace, save

        save(plot_trace(trace), target, outputs.suffix("--plot"))

    tell(trace.notes, "Note: ")
    outputs.write({"-o": outputs.main(lambda: trace_page(trace), trace.to_dict, lambda: _rows(trace)), "--plot": plot})
    return 0


def _rows(trace: Trace) -> list[dict[str, Any]]:
    return [
        {"round": step.round, "id": name, **dict(zip(trace.axes, position, strict=True)), "moved": moved}
        | {
            "changed": step.changed,
            "objective_value": step.objective_value,
            "avg_distance": step.avg_distance,
        }
        for step in trace.rounds
        for name, position, moved in zip(trace.facility_ids, step.positions, step.moved, strict=True)
    ]
