"""What booked admissions add to the usual number of elective ones."""

import numpy as np

from discharge.extract.timeline import Integers, day_numbers
from discharge.metrics import Floats
from discharge.series import Counts
from discharge.snapshot import HORIZON

_WEEKS = 26
_FEWEST_WEEKS = 3


def with_bookings(usual: Floats, arrived: Floats, ward: Integers, counts: Counts) -> Floats:
    """Raise or lower each stream's usual arrivals where more or fewer than usual were booked.

    Each past week counts only what was booked before it began, as the coming week must. How much an
    extra booking is worth then allows for those who do not come and for those booked late.
    """
    snapshot, today = counts.snapshot, len(counts.days)
    if snapshot.booked is None:
        return usual
    table, start = snapshot.booked, snapshot.history_start
    day, on_ward = day_numbers(table.date, start), counts.wards.get_indexer(table.ward)
    in_time = (day_numbers(table.booked_on, start) < day - (day - today) % 7) & (on_ward >= 0)
    amounts = table["count"].to_numpy(float)[in_time]
    booked = counts.tally(day[in_time], on_ward[in_time], today + HORIZON, weights=amounts)[:, ward]
    # A ward that books two types of admission shares its bookings between them.
    totals = usual.sum(axis=0)
    booked *= totals / np.bincount(ward, totals)[ward].clip(min=1e-9)

    week = (today + HORIZON - 1 - np.arange(today + HORIZON)) // 7  # 0 is the coming one
    covered = (np.bincount(week, booked.sum(axis=1)) > 0)[week]
    if not covered[-1]:
        return usual
    past = np.flatnonzero((covered & (week <= _WEEKS))[:today] & snapshot.usable.to_numpy())
    if len(past) < 7 * _FEWEST_WEEKS:
        return np.vstack([usual[:today], np.maximum(usual, booked)[today:]])

    weekday = np.eye(7)[np.arange(today + HORIZON) % 7]
    share = (weekday[past].T @ booked[past]) / (weekday[past].T @ usual[past]).clip(min=1e-9)
    extra = (booked - usual * (weekday @ share)) * covered[:, None]
    scaled = extra[past] / (usual[past] + 0.5)
    worth = (scaled * (arrived[past] - usual[past])).sum() / ((scaled * extra[past]).sum() + 1)
    return np.maximum(usual + np.clip(worth, 0, 1) * extra, 0.02 * usual)
