"""The range, the service distance and the speed, from the units that they were typed in to the study's."""

import numpy as np

from facloc.records import record
from facloc.settings import Settings
from facloc.spatial.geometry import EARTH_RADIUS, per_kilometre
from facloc.values import Measure

MINUTES = ("min", "mins", "minute", "minutes")


@record
class Limits:
    settings: Settings
    globe: bool
    named_units: str | None

    @property
    def speed(self) -> float | None:
        """Distance per minute."""
        speed = self.settings.speed
        if speed is not None and self._is_in_minutes:
            raise self.settings.error("speed", "has no part where the distances are minutes already; remove it.")
        return None if speed is None else self._in_study_units("speed", speed) / 60

    def minutes(self, key: str) -> float | None:
        limit = getattr(self.settings, key)
        return limit.standard if isinstance(limit, Measure) and limit.is_time else None

    def distance(self, key: str) -> float:
        """A time stays in minutes where roads or the matrix give minutes."""
        limit, minutes = getattr(self.settings, key), self.minutes(key)
        if minutes is None:
            return np.inf if limit is None else self._in_study_units(key, limit)
        if self.settings.roads is not None or self._is_in_minutes:
            return minutes
        if self.speed is None:
            matrix = ", or say units: min if the matrix holds minutes" * (self.settings.distances is not None)
            raise self.settings.error(key, f"a time needs roads, or a speed such as 60km/h; set one{matrix}.")
        return minutes * self.speed

    @property
    def _is_in_minutes(self) -> bool:
        return (self.named_units or "").lower() in MINUTES

    def _in_study_units(self, key: str, value: float | Measure) -> float:
        if not isinstance(value, Measure):
            return value
        units = self.named_units or ("km" if self.globe and self.settings.distances is None else None)
        if units not in EARTH_RADIUS:
            raise self.settings.error(
                key, f"{value} needs the distances to be in km or mi; set units, or write a bare number."
            )
        return value.standard * per_kilometre(units)
