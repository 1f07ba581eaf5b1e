"""The prices of a study, and the arithmetic of discounting and loans."""

import math

from facloc.records import record

SUMMING_ERROR = 1e-12  # The same sum in another order can differ by this share.


def annuity_factor(rate: float, years: int) -> float:
    """The present value of 1 paid at the end of each year."""
    return -math.expm1(-years * math.log1p(rate)) / rate if rate else float(years)


@record
class Costs:
    plant_cost: float = 0.0
    overhead: float = 0.0
    transport_rate: float | None = None
    trips_per_year: float = 1.0
    years: int = 1
    discount_rate: float = 0.0
    budget: float = math.inf
    loan_rate: float | None = None
    handling_cost: float = 0.0
    min_charge: float = 0.0
    inventory_cost: float = 0.0

    @property
    def annuity(self) -> float:
        return annuity_factor(self.discount_rate, self.years)

    @property
    def transport_factor(self) -> float:
        """The present value of one unit of demand × distance."""
        return (self.transport_rate or 0.0) * self.trips_per_year * self.annuity

    @property
    def loan_factor(self) -> float:
        """The present value of repaying one borrowed unit."""
        return 1.0 if self.loan_rate is None else self.annuity / annuity_factor(self.loan_rate, self.years)

    def loan(self, building: float) -> float:
        return 0.0 if self.loan_rate is None else max(0.0, building - self.budget)

    def financed(self, building: float) -> float:
        """The present value of building: cash up to the budget, and instalments for the rest."""
        return building + self.loan(building) * (self.loan_factor - 1)

    def affordable(self, building: float) -> bool:
        return self.loan_rate is not None or building <= self.budget * (1 + SUMMING_ERROR)
