from pathlib import Path
from typing import IO, Any

import click

from facloc.cli.options import FILE, Command, flag, given_flags, output_flags, plot_flag, setting_flags
from facloc.cli.outputs import Outputs
from facloc.cli.progress import progress_bar
from facloc.cli.streams import tell
from facloc.render.data import write_table
from facloc.render.other_pages import clustering_page
from facloc.settings import ClusterSettings
from facloc.study.clustering import Clustering, cluster_settings

FORMATS = ("table", "csv", "json", "markdown")


@click.command(
    "cluster",
    cls=Command,
    epilog="""\b
Examples:
  facloc cluster customers.csv -k 1-10 --scale --plot elbow.png
  facloc cluster customers.csv -k 4 --columns sales,staff --outliers 5% --labels segments.csv""",
)
@click.argument("table", type=FILE)
@setting_flags(ClusterSettings)
@output_flags(FORMATS)
@flag("--labels", type=FILE, metavar="FILE", help="Write the table back with each row's cluster.")
@plot_flag
def command(table: Path, labels: Path | None, plot: Path | None, **flags: Any) -> int:
    """Segment the rows of a numeric TABLE for each k (1 to 10 by default), and help to choose k."""
    outputs = Outputs(flags.pop("output"), flags.pop("format_name"), FORMATS, labels=labels, plot=plot).check([table])
    settings = ClusterSettings.parse(given_flags(flags))
    with progress_bar() as progress:
        clustering = cluster_settings(table, settings, progress, as_typed=labels is not None)

    def draw(file: IO[bytes]) -> None:
        from facloc.render.plots import plot_clustering, save

        save(plot_clustering(clustering), file, outputs.suffix("--plot"))

    tell(clustering.notes, "Note: ")
    outputs.write(
        {
            "-o": outputs.main(lambda: clustering_page(clustering), clustering.to_dict, lambda: _rows(clustering)),
            "--labels": lambda file: write_table(clustering.labelled(), file, outputs.suffix("--labels")),
            "--plot": draw,
        }
    )
    return 0


def _rows(clustering: Clustering) -> list[dict[str, Any]]:
    return [
        {name: getattr(option, name) for name in ("k", "totss", "tot_withinss", "betweenss", "silhouette")}
        | {name: " ".join(map(str, getattr(option, name))) for name in ("withinss", "sizes")}
        | {"elbow": option.k == clustering.elbow_k}
        for option in clustering.options
    ]
