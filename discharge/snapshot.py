"""What was known at 00:00 on an index date. A model is handed this and nothing else."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from discharge.extract import Finding, Hospital
from discharge.extract.timeline import Timeline, date_of, day_number, day_numbers
from discharge.settings import Settings

HORIZON = 7
DAY = pd.Timedelta(days=1)
WEEK = pd.Timedelta(weeks=1)
MIN_HISTORY = 10 * WEEK

_NOT_FEATURES = {"row", "stay_id", "patient_id", "admitted", "discharged", "outcome", "first_ward"}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The tables of `Hospital`, less everything from `index_date` on.

    A stay keeps its index in every snapshot. Its `ward` is the one that it left from, or is on at
    the index date; `first_ward` is the one that it was admitted to. Every judgement below is made
    from these tables alone.
    """

    site: str
    index_date: pd.Timestamp
    stays: pd.DataFrame
    moves: pd.DataFrame | None
    booked: pd.DataFrame | None
    settings: Settings

    @cached_property
    def history_start(self) -> pd.Timestamp:
        """The first day from which both admissions and discharges are complete."""
        days = day_numbers(self.stays.admitted), day_numbers(self.stays.discharged)
        return date_of(Timeline(*days, day_number(self.index_date), self.settings).start)

    @cached_property
    def usable(self) -> pd.Series:
        """For each day from the history start to the index date's eve: neither excluded nor missing."""
        days = pd.date_range(self.history_start, self.index_date - DAY)
        usable = pd.Series(True, index=days)
        for period in self.settings.exclude:
            usable[pd.Timestamp(period.first) : pd.Timestamp(period.last)] = False
        return usable

    @cached_property
    def features(self) -> tuple[str, ...]:
        """Columns of `stays` that a model may read as facts known at admission."""
        return tuple(c for c in self.stays if c not in _NOT_FEATURES | set(self.settings.ignore))

    @cached_property
    def departments(self) -> pd.Series:
        """Each ward's department, indexed by ward in alphabetical order. No ward seen is left out."""
        known = self.stays.groupby("ward").department.last()
        moved = () if self.moves is None else self.moves.ward.unique()
        return known.reindex(sorted({*known.index, *moved}), fill_value="Other")

    @cached_property
    def census_complete_until(self) -> pd.Timestamp:
        """The last index date at which the patients in hospital are all in the table.

        It is before `index_date` in an extract of discharged patients only.
        """
        return self.index_date

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What these judgements found that a reader of this date's forecast should know."""
        return ()

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the content, whatever file or rows it came from."""
        digest = hashlib.sha256(f"{self.site}|{self.index_date}".encode())
        for table in (self.stays.drop(columns="row"), self.moves, self.booked):
            if table is not None:
                digest.update(",".join(table.columns).encode())
                digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
        return digest.hexdigest()

    def earlier(self, index_date: pd.Timestamp) -> "Snapshot":
        """The snapshot of an index date no later than this one."""
        if index_date > self.index_date:
            raise ValueError("A snapshot cannot be moved forward.")
        return self if index_date == self.index_date else take(self, index_date, self.settings)


def take(source: Hospital | Snapshot, index_date: pd.Timestamp, settings: Settings) -> Snapshot:
    stays = source.stays.iloc[: np.searchsorted(source.stays.admitted, index_date)]
    closed = stays.discharged < index_date
    stays = stays.assign(
        **{name: stays[name].where(closed) for name in ("discharged", "outcome") if name in stays},
        first_ward=stays.ward,
    )
    moves, booked = source.moves, source.booked
    if moves is not None:
        moves = moves[moves.entered < index_date]
        for column, keep in (("first_ward", "first"), ("ward", "last")):
            wards = moves.drop_duplicates("stay", keep=keep).set_index("stay").ward
            stays[column] = wards.reindex(stays.index).fillna(stays[column])
    if booked is not None:
        booked = booked[booked.booked_on < index_date]
    return Snapshot(source.site, index_date, stays, moves, booked, settings)
