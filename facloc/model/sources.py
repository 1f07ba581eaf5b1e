"""Where the goods come from."""

import numpy as np

from facloc.arrays import Floats, Ints
from facloc.records import record


@record
class Sources:
    """With `shares` every facility draws that mix, and without them from its cheapest source."""

    ids: tuple[str, ...]
    coordinates: Floats
    rates: Floats
    shares: Floats | None
    legs: Floats | None = None  # On roads, the distance from each source to each row of the matrix.

    @property
    def pulls(self) -> Floats:
        """What a unit of distance from each source adds to a unit of demand, if that source is used."""
        return self.rates if self.shares is None else self.rates * self.shares

    def cost_at(self, legs: Floats) -> Floats:
        """From (sources, places) costs that are already weighted by the shares, what each place pays."""
        return legs.min(axis=0) if self.shares is None else legs.sum(axis=0)

    def cost_by_road(self, rows: Ints) -> Floats:
        """Infinite for a place that its sources cannot reach."""
        assert self.legs is not None
        legs = self.legs[:, rows]
        is_drawn_on = np.ones(len(legs), bool) if self.shares is None else self.shares > 0
        costs = self.pulls[:, None] * np.nan_to_num(legs, posinf=0)
        return self.cost_at(np.where(is_drawn_on[:, None] & (legs == np.inf), np.inf, costs))
