from pathlib import Path
from typing import Any

import click

from facloc.cli.options import FILE, Command, fail_if_flag, given_flags, output_flags, setting_flags
from facloc.cli.outputs import Outputs
from facloc.cli.progress import progress_bar
from facloc.cli.streams import tell
from facloc.render.other_pages import comparison_page
from facloc.settings import Settings
from facloc.study.checks import Check, tripped
from facloc.study.comparing import Comparison, compare

FORMATS = ("table", "csv", "json", "markdown")


@click.command(
    "compare",
    cls=Command,
    epilog="""\b
Examples:
  facloc compare base.yaml growth.yaml
  facloc compare saved.json scenario.yaml --fail-if 'total_cost > +2%' --format markdown""",
)
@click.argument("files", metavar="BASE OTHER...", type=FILE, nargs=-1, required=True)
@setting_flags(Settings, without=("name",))
@output_flags(FORMATS)
@fail_if_flag
def command(
    files: tuple[Path, ...],
    output: Path | None,
    format_name: str | None,
    fail_if: tuple[str, ...],
    **flags: Any,
) -> int:
    """Compare scenarios (YAML) or saved results (JSON) with the first. Setting flags apply to every scenario."""
    checks = [Check.parse(text, comparing=True) for text in fail_if]
    outputs = Outputs(output, format_name, FORMATS).check(files)
    given: dict[str, Any] = given_flags(flags)
    with progress_bar() as progress:
        comparison = compare(*files, progress=progress, **given)
    failures = tripped(checks, comparison)
    tell(comparison.notes, "Note: ")
    main = outputs.main(lambda: comparison_page(comparison), comparison.to_dict, lambda: _rows(comparison))
    outputs.check(comparison.inputs).write({"-o": main})
    tell(failures)
    if failures:
        return 4
    if not any(option.feasible for result in list(comparison.results.values())[1:] for option in result.asked):
        tell(["No option that was compared with the base is feasible."])
        return 3
    return 0


def _rows(comparison: Comparison) -> list[dict[str, Any]]:
    rows = []
    for pair in comparison.pairs:
        about = pair.to_dict()
        changes, _ = about.pop("changes"), about.pop("facilities")
        rows += [
            about | {"figure": figure} | {k: v if v is None else float(v) for k, v in found.items()}
            for figure, found in changes.items()
        ]
    return rows
