"""Where the goods come from."""

from dataclasses import dataclass

from facloc.arrays import Floats


@dataclass(frozen=True)
class Sources:
    """With `shares` every facility draws that mix, and without them from its cheapest source."""

    ids: tuple[str, ...]
    coordinates: Floats
    rates: Floats
    shares: Floats | None

    @property
    def pulls(self) -> Floats:
        """What a unit of distance from each source adds to a unit of demand, if that source is used."""
        return self.rates if self.shares is None else self.rates * self.shares

    def cost_at(self, legs: Floats) -> Floats:
        """From (sources, places) costs that are already weighted by the shares, what each place pays."""
        return legs.min(axis=0) if self.shares is None else legs.sum(axis=0)
