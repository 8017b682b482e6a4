"""What the series models share: one fit for identical series, a fallback for thin ones, quantiles."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from discharge.forecasters.base import Prediction, forecast_table
from discharge.forecasters.baselines import weekday_mean
from discharge.forecasters.panel import Panel, panel_of
from discharge.metrics import Floats
from discharge.series import counts_of
from discharge.snapshot import Snapshot

# A series is thin with under a discharge a week, or none in the last four weeks.
_MIN_DAILY_MEAN = 1 / 7
_RECENT_DAYS = 28


@dataclass(frozen=True)
class SeriesForecast:
    mean: Floats  # horizon by series
    quantiles: Floats  # horizon by series by `LEVELS`: the model's own, or `quantiles_around`
    details: Mapping[str, pd.DataFrame] = field(default_factory=dict)


class Trained(Protocol):
    def forecast(self, panel: Panel) -> SeriesForecast:
        """The panel has the series trained on, in the same order, and may have later weeks."""
        ...


@dataclass(frozen=True)
class FittedSeries:
    trained: Trained | None
    keys: list[tuple[str, str]]  # level and unit of each series trained on
    min_days: int
    across_gaps: bool

    def predict(self, snapshot: Snapshot) -> Prediction:
        counts = counts_of(snapshot)
        mean, quantiles = weekday_mean(counts.discharges)
        fallback = np.full(len(counts.units), "weekday-mean", dtype=object)
        details: Mapping[str, pd.DataFrame] = {}
        panel = _panel(snapshot, self.across_gaps)
        modelled = _modelled(panel, self.min_days)
        position = {key: column for column, key in enumerate(_keys(panel))}
        if self.trained and modelled and all(key in position for key in self.keys):
            columns = [position[key] for key in self.keys]
            forecast = self.trained.forecast(panel.columns(columns))
            details = forecast.details
            by_content = {_content(panel, column): at for at, column in enumerate(columns)}
            for column in modelled:
                if (at := by_content.get(_content(panel, column))) is not None:
                    mean[:, column] = forecast.mean[:, at]
                    quantiles[:, column] = forecast.quantiles[:, at]
                    fallback[column] = ""
        return Prediction(forecast_table(counts.units, mean, quantiles, fallback=fallback), details)


def fit_series(
    snapshot: Snapshot,
    train: Callable[[Panel], Trained],
    min_days: int = 56,
    across_gaps: bool = False,
) -> FittedSeries:
    """Train on the distinct series that have enough discharges and `min_days` known days.

    Unless `across_gaps`, only the span after the last long excluded period is used.
    """
    panel = _panel(snapshot, across_gaps)
    distinct: dict[bytes, int] = {}
    for column in _modelled(panel, min_days):
        distinct.setdefault(_content(panel, column), column)
    chosen = panel.columns(list(distinct.values()))
    return FittedSeries(train(chosen) if distinct else None, _keys(chosen), min_days, across_gaps)


def _panel(snapshot: Snapshot, across_gaps: bool) -> Panel:
    panel = panel_of(snapshot)
    return panel if across_gaps else panel.since_long_gap()


def _modelled(panel: Panel, min_days: int) -> list[int]:
    known = panel.discharges[~np.isnan(panel.discharges[:, 0])]
    if len(known) < min_days:
        return []
    enough = (known.mean(axis=0) >= _MIN_DAILY_MEAN) & known[-_RECENT_DAYS:].any(axis=0)
    return np.flatnonzero(enough).tolist()


def _keys(panel: Panel) -> list[tuple[str, str]]:
    return list(zip(panel.units.level, panel.units.unit, strict=True))


def _content(panel: Panel, column: int) -> bytes:
    return panel.discharges[:, column].tobytes()
