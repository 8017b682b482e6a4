"""Daily counts by ward, department and hospital."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from discharge.snapshot import Snapshot

Integers = NDArray[np.int64]
MEASURES = ("discharges", "admissions", "occupancy")
# Stands for the blank discharge of an open stay in day numbers.
NEVER = 10**7


def day_numbers(times: pd.Series, start: pd.Timestamp) -> Integers:
    """Whole days from `start` to each time's date; `NEVER` where the time is blank."""
    days = times.to_numpy().astype("datetime64[D]")
    return np.where(np.isnat(days), NEVER, (days - np.datetime64(start, "D")).astype(np.int64))


@dataclass(frozen=True)
class Spells:
    """Unbroken times on one ward, in order of stay and then time. Days count from the history start."""

    stay: Integers
    ward: Integers  # a position in `Counts.wards`
    entered: Integers
    left: Integers
    is_first: NDArray[np.bool_]
    is_last: NDArray[np.bool_]


class Counts:
    """A snapshot's daily series. Each has a row for each of `days` and a column for each of `units`.

    Days that are excluded or missing hold NaN.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.days = pd.DatetimeIndex(snapshot.usable.index)
        departments = snapshot.departments
        self.wards = departments.index
        names = sorted(set(departments))
        self.units = pd.DataFrame(
            [("hospital", snapshot.site, "")]
            + [("department", name, name) for name in names]
            + [("ward", ward, name) for ward, name in departments.items()],
            columns=["level", "unit", "department"],
        )
        # membership[w, u] is 1 where ward w counts towards unit u.
        self.membership = np.hstack(
            [
                np.ones((len(self.wards), 1)),
                departments.to_numpy()[:, None] == np.array(names, dtype=object),
                np.eye(len(self.wards)),
            ]
        )

    @cached_property
    def spells(self) -> Spells:
        stays, moves, start = self.snapshot.stays, self.snapshot.moves, self.snapshot.history_start
        table = pd.DataFrame({"stay": stays.index, "ward": stays.ward, "entered": stays.admitted})
        if moves is not None:
            table = pd.concat([moves, table[~table.stay.isin(moves.stay)]])
            table = table.sort_values("stay", kind="stable")
        stay, entered = table.stay.to_numpy(np.int64), day_numbers(table.entered, start)
        is_last = np.diff(stay, append=-1) != 0
        left = np.where(is_last, day_numbers(stays.discharged, start)[stay], np.roll(entered, -1))
        codes, names = pd.factorize(table.ward)
        ward = self.wards.get_indexer(names)[codes].astype(np.int64)
        return Spells(stay, ward, entered, left, np.roll(is_last, 1), is_last)

    @cached_property
    def discharges(self) -> NDArray[np.float64]:
        spells = self.spells
        return self._by_unit(self.tally(spells.left[spells.is_last], spells.ward[spells.is_last]))

    @cached_property
    def admissions(self) -> NDArray[np.float64]:
        spells, first = self.spells, self.spells.is_first
        return self._by_unit(self.tally(spells.entered[first], spells.ward[first]))

    @cached_property
    def occupancy(self) -> NDArray[np.float64]:
        """Patients present at the midnight that ends each day."""
        spells = self.spells
        came = self.tally(np.maximum(spells.entered, 0), spells.ward)
        went = self.tally(np.maximum(spells.left, 0), spells.ward)
        return self._by_unit(np.cumsum(came - went, axis=0))

    def tally(self, day: Integers, ward: Integers, length: int | None = None) -> NDArray[np.float64]:
        """Count events into `length` days (by default the history's) by wards."""
        length = len(self.days) if length is None else length
        inside = (day >= 0) & (day < length)
        width = len(self.wards)
        flat = np.bincount(day[inside] * width + ward[inside], minlength=length * width)
        return flat.reshape(length, width).astype(float)

    def _by_unit(self, by_ward: NDArray[np.float64]) -> NDArray[np.float64]:
        totals = by_ward @ self.membership
        totals[~self.snapshot.usable.to_numpy()] = np.nan
        return totals


@lru_cache(maxsize=8)
def counts_of(snapshot: Snapshot) -> Counts:
    """A snapshot's counts, shared among the models that run on it."""
    return Counts(snapshot)
