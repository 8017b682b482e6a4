"""`seasonal-naive` and `weekday-mean`: the same weekday's last count, or the mean of its last eight."""

from dataclasses import dataclass

import numpy as np

from discharge.forecasters.base import Prediction, forecast_table
from discharge.forecasters.quantiles import dispersion, quantiles_around
from discharge.metrics import Floats
from discharge.series import counts_of
from discharge.snapshot import HORIZON, Snapshot

WEEKDAY_MEAN_WEEKS = 8
_WEEKS_OF_ERRORS = 26


def weekday_mean(daily: Floats, weeks: int = WEEKDAY_MEAN_WEEKS) -> tuple[Floats, Floats]:
    """The mean and quantiles of the week after `daily`, which is days by units, NaN where unknown."""
    mean = np.zeros((HORIZON, daily.shape[1]))
    observed, fitted = [], []
    for horizon in range(HORIZON):
        same_weekday = daily[(len(daily) + horizon) % 7 :: 7]
        known = same_weekday[~np.isnan(same_weekday[:, 0])][-(_WEEKS_OF_ERRORS + weeks) :]
        totals = np.cumsum(np.vstack([np.zeros(daily.shape[1]), known]), axis=0)
        mean[horizon] = known[-weeks:].sum(axis=0) / max(1, min(weeks, len(known)))
        observed.append(known[weeks:])
        fitted.append((totals[weeks:-1] - totals[: -weeks - 1]) / weeks)
    return mean, quantiles_around(mean, dispersion(np.vstack(observed), np.vstack(fitted)))


@dataclass(frozen=True)
class SameWeekday:
    weeks: int

    def predict(self, snapshot: Snapshot) -> Prediction:
        counts = counts_of(snapshot)
        mean, quantiles = weekday_mean(counts.discharges, self.weeks)
        return Prediction(forecast_table(counts.units, mean, quantiles))


def fit_seasonal_naive(snapshot: Snapshot) -> SameWeekday:
    return SameWeekday(1)


def fit_weekday_mean(snapshot: Snapshot) -> SameWeekday:
    return SameWeekday(WEEKDAY_MEAN_WEEKS)
