"""When models are refitted. The calendar fixes it, so a live forecast equals its replay."""

import pandas as pd

from discharge.snapshot import MIN_HISTORY, WEEK, Snapshot


def refit_date(snapshot: Snapshot, default_weeks: int) -> pd.Timestamp:
    """The date whose snapshot a model is fitted on in order to predict from this one.

    It falls on the same weekday, and has ten weeks of history wherever the index date has.
    """
    every = snapshot.settings.refit_every or default_weeks
    weeks_back = (snapshot.index_date.toordinal() - 1) // 7 % every
    spare_weeks = (snapshot.index_date - snapshot.history_start - MIN_HISTORY) // WEEK
    return snapshot.index_date - max(0, min(weeks_back, spare_weeks)) * WEEK
