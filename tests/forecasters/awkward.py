"""One small hospital with everything that might trip a forecaster, and its raw tables altered."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from discharge.simulate import EXPORTED, simulate

DAY, WEEK = pd.Timedelta(days=1), pd.Timedelta(weeks=1)
# A Monday two weeks after a refit date, when models are refitted every four weeks.
INDEX = pd.Timestamp("2025-08-04")
DEPARTMENTS = {
    "Medical": "Medicine",
    "Closed": "Medicine",
    "One stay": "Medicine",
    "Surgical": "Surgery",
    "New": "Surgery",
}


class Raw(NamedTuple):
    stays: pd.DataFrame
    moves: pd.DataFrame | None = None
    booked: pd.DataFrame | None = None


@cache
def awkward():
    """`Closed` last had a patient nine weeks ago. `New` opened after the refit date, and until then
    its department had the same series as its other ward.
    """
    made = simulate(seed=3, years=0.55, scale=0.2)
    surgical = set(made.stays.ward[made.stays.department.isin(["Surgery", "Neuroscience"])])

    def merged(wards):
        return pd.Series(np.where(wards.isin(surgical), "Surgical", "Medical"), wards.index)

    stays = made.stays.drop(columns="site").set_index("stay_id")
    moves = made.moves.assign(ward=merged(made.moves.ward))
    stays["ward"] = merged(stays.ward)
    every_third = np.arange(len(stays)) % 3 == 0
    special = {
        "Closed": stays.index[every_third & (stays.discharged < INDEX - 9 * WEEK)],
        "One stay": stays.index[stays.discharged.between(INDEX - 5 * WEEK, INDEX - 4 * WEEK)][:1],
        "New": stays.index[every_third & (stays.admitted > INDEX - 10 * DAY)],
    }
    for ward, chosen in special.items():
        stays.loc[chosen, "ward"] = ward
        moves.loc[moves.stay_id.isin(chosen), "ward"] = ward
    moves = moves[moves.ward != moves.groupby("stay_id").ward.shift()]
    stays["department"] = stays.ward.map(DEPARTMENTS)
    return Raw(stays.reset_index(), moves, made.booked.assign(ward=merged(made.booked.ward)))


def cut(raw, day=INDEX):
    """The tables as they would have been exported at 00:00 on `day`."""
    stays, moves = raw.stays[raw.stays.admitted < day], raw.moves[raw.moves.entered < day]
    closed = stays.discharged < day
    ward = stays.stay_id.map(moves.groupby("stay_id").ward.last()).fillna(stays.ward)
    stays = stays.assign(
        discharged=stays.discharged.where(closed),
        outcome=stays.outcome.where(closed),
        ward=ward,
        department=ward.map(DEPARTMENTS),
    )
    return Raw(stays, moves, raw.booked[raw.booked.booked_on < day])


def scrambled(raw, day=INDEX):
    """The same past, with another future: other patients, discharges, outcomes, moves and bookings."""
    rng, past = np.random.default_rng(0), cut(raw, day)
    later = raw.stays[raw.stays.admitted >= day]
    later = later.apply(lambda column: column.sample(frac=1, random_state=rng).set_axis(later.index))
    leaves = later.admitted + rng.integers(1, 12, len(later)) * DAY
    later = later.assign(
        discharged=leaves.where(leaves < EXPORTED),
        ed_arrival=later.admitted,
        ward="Future",
        department="Future",
        diagnosis="A00.0",
    )
    stays, inside = past.stays.copy(), past.stays.discharged.isna()
    stays.loc[inside, "discharged"] = day + pd.to_timedelta(rng.integers(2, 200, inside.sum()), "h")
    stays.loc[inside, "outcome"] = "died"
    # The table of stays holds the last ward, which for these patients is still to come.
    moved = inside & stays.stay_id.isin(past.moves.stay_id)
    stays.loc[moved, ["ward", "department"]] = "Future"
    moves = pd.DataFrame({"stay_id": stays.stay_id[moved], "ward": "Future", "entered": day})
    booked = pd.DataFrame({"date": day + DAY, "ward": ["Surgical", "Future"], "count": 40})
    return Raw(
        pd.concat([stays, later], ignore_index=True),
        pd.concat([past.moves, moves], ignore_index=True),
        pd.concat([past.booked, booked.assign(booked_on=day)], ignore_index=True),
    )


def since(raw, first):
    """An extract from `first`, with earlier admissions only if they were still in hospital."""
    stays = raw.stays[~(raw.stays.discharged < first)]
    return Raw(stays, raw.moves[raw.moves.stay_id.isin(stays.stay_id)], raw.booked)
