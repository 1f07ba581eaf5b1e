"""A facility's own costs and capacity."""

from collections.abc import Mapping

import numpy as np

from facloc.arrays import Floats
from facloc.errors import listing, quoted
from facloc.model.costs import Costs
from facloc.read.cells.table import Table, shown
from facloc.read.cells.vocabulary import name_words, terms, words_of
from facloc.read.meanings.faults import Fault, negatives

OWN = ("plant_cost", "overhead", "capacity", "handling_cost", "closing_cost")
_NEVER = ("none", "never", "no")
_YEARLY = set(terms("year yearly annual annum yr pa jahr jahrlich an annuel ano anual anno annuo jaar"))
_OTHER_PERIODS = set(terms("month monthly mo week weekly day daily quarter monat mois mes mese maand"))
_MONEY = set(terms("cost costs rent lease kosten miete cout couts loyer costo coste custo alquiler affitto huur"))


def figure_columns(table: Table, costs: Costs, is_built: bool = False, hints: bool = True) -> dict[str, str]:
    """The column of each figure that the table has. `is_built` says that these facilities exist already."""
    roles = [role for role in OWN if is_built or role != "closing_cost"]
    columns = {role: column for role in roles if (column := table.find(role, hints=hints))}
    fixed = table.find("fixed_cost")
    if fixed is None or table.is_blank(fixed) or {"plant_cost", "overhead"} <= set(columns):
        return columns
    words = set(words_of(fixed))
    if words & _YEARLY and "overhead" not in columns:
        return columns | {"overhead": fixed}
    # Over one year without interest or a budget, a one-off and a yearly cost of a new facility are the same.
    is_same_either_way = costs.annuity == 1 and costs.budget == np.inf and not is_built
    if not is_same_either_way or words & _OTHER_PERIODS or {"plant_cost", "overhead"} & set(columns):
        raise table.error(
            f"{quoted(shown(fixed))} could be paid once or every year. Rename it plant_cost for a one-off cost of "
            "building, or overhead for a yearly cost."
        )
    return columns | {"plant_cost": fixed}


def refuse_unused_money(table: Table, unused: list[str]) -> None:
    """Where costs decide the answer, a column of them must not be passed over."""
    money = [quoted(shown(column)) for column in unused if _MONEY & set(name_words(column))]
    if money:
        raise table.error(
            f"{listing(money)} would have no part in the cost. Rename a one-off cost of building plant_cost, a "
            "yearly cost overhead, a cost per unit handling_cost and a cost of closing closing_cost; delete any other."
        )


def own_figures(
    table: Table, columns: Mapping[str, str], defaults: Mapping[str, Floats | float]
) -> tuple[dict[str, Floats], list[Fault]]:
    """Each row's figures, with the default where a cell is blank."""
    figures, faults = {role: np.full(len(table), defaults[role]) for role in OWN}, []
    for role, column in columns.items():
        numbers, blank = table.numbers(column), table.blanks(column)
        figures[role], unread = np.where(blank, figures[role], numbers), np.isnan(numbers) & ~blank
        if role == "closing_cost":
            unread &= ~table.text(column).str.to_lowercase().is_in(_NEVER).fill_null(False).to_numpy()
        else:
            faults.append(negatives(numbers, column))
        # A dash is 0 in accounts and 'none' elsewhere, so it is refused like any other word.
        fix = f"Write a number, or leave the cell blank for the scenario's {role} (by default, none)"
        faults.append(Fault(unread, f"{quoted(shown(column))} is not a number", fix, column))
    return figures, faults
