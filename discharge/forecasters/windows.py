"""What the neural forecasters share: scaled windows of days, cut from all of a site's series."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from discharge.forecasters.base import LEVELS
from discharge.forecasters.panel import Panel
from discharge.forecasters.quantiles import dispersion, quantiles_around
from discharge.forecasters.series_model import SeriesForecast
from discharge.metrics import Floats
from discharge.networks import Arrays, Learner, train
from discharge.settings.networks import SeriesNetwork
from discharge.snapshot import HORIZON

# A window is days by these channels. `usual` is the series' mean for the weekday, which tells one
# network what sort of series it has. `admissions` and `predicted` are the excess over their own means.
CALENDAR = ["non_working", "holiday", "optional_holiday", "eve", "after_holiday", "bridge"]
CALENDAR += ["week_sin1", "week_cos1"]
PAST = ["discharges", "admissions"]
AHEAD = ["usual", "predicted", *CALENDAR]
CHANNELS = PAST + AHEAD

# Each quantile's share in the mean: the probability that lies nearer to its level than to any other.
_LEVELS = np.array(list(LEVELS.values()))
_SHARES = np.diff([0, *(_LEVELS[1:] + _LEVELS[:-1]) / 2, 1])

Scaler = Callable[[Floats], tuple[Floats, Floats]]


class WindowLearner(Learner, Protocol):
    """Its batches are windows, their targets and the targets' weights, each with every day."""

    def predict(self, inputs: Floats) -> Floats:
        """Windows by horizon, and by `LEVELS` too if the network gives quantiles."""
        ...


def standard(discharges: Floats) -> tuple[Floats, Floats]:
    return discharges.mean(axis=0), discharges.std(axis=0)


def minus_one_to_one(discharges: Floats) -> tuple[Floats, Floats]:
    low, high = discharges.min(axis=0), discharges.max(axis=0)
    return (high + low) / 2, (high - low) / 2


@dataclass(frozen=True)
class Scaling:
    """Learned from the training span. A series' counts share a scale, so that they stay comparable."""

    centre: Floats
    spread: Floats
    by_weekday: Floats  # weekday by series by the three counts

    @classmethod
    def fit(cls, panel: Panel, days: np.ndarray, scaler: Scaler) -> "Scaling":
        counts, weekdays = _counts(panel)[days], panel.calendar.weekday.to_numpy()[days]
        means = [counts[weekdays == day if day in weekdays else ...].mean(axis=0) for day in range(7)]
        centre, spread = scaler(counts[..., 0])
        return cls(centre, spread.clip(min=0.5), np.stack(means))

    def channels(self, panel: Panel) -> np.ndarray:
        """Days by series by `CHANNELS`, to the end of the coming week. An unknown count is as usual."""
        usual = self.by_weekday[panel.calendar.weekday.to_numpy()]
        excess = np.nan_to_num(_counts(panel) - usual) / self.spread[:, None]
        level = (usual[..., 0] - self.centre) / self.spread
        counts = np.dstack([level + excess[..., 0], excess[..., 1], level, excess[..., 2]])
        calendar = panel.calendar[CALENDAR].to_numpy(float)[:, None].repeat(len(self.centre), axis=1)
        return np.dstack([counts, calendar]).astype(np.float32)

    def restore(self, scaled: Floats) -> Floats:
        """Counts from an array whose last axis is the series."""
        return scaled * self.spread + self.centre


@dataclass(frozen=True)
class Windows:
    """Examples that are cut only when asked for, so that memory grows with the days alone."""

    channels: np.ndarray
    weights: np.ndarray  # days by series
    starts: np.ndarray  # the first forecast day of each series' windows
    input_days: int

    def __len__(self) -> int:
        return len(self.starts) * self.channels.shape[1]

    def __getitem__(self, rows: Any) -> Arrays:
        start, series = np.divmod(np.arange(len(self))[rows, None], self.channels.shape[1])
        days = self.starts[start] + np.arange(-self.input_days, HORIZON)
        # Only a forecast after a long gap can reach back past the first day.
        inputs = self.channels[days.clip(min=0), series]
        targets = inputs[..., 0].copy()
        inputs[:, -HORIZON:, : len(PAST)] = 0
        return inputs, targets, self.weights[days.clip(min=0), series]


@dataclass(frozen=True)
class TrainedNetwork:
    learner: WindowLearner
    scaling: Scaling
    input_days: int
    spread: Floats  # of the errors on the validation span
    loss_curve: pd.DataFrame

    def forecast(self, panel: Panel) -> SeriesForecast:
        channels = self.scaling.channels(panel)
        today = np.array([len(panel.discharges)])
        week = Windows(channels, channels[..., 0], today, self.input_days)
        mean, quantiles = _predict(self.learner, self.scaling, week)
        if quantiles is None:
            quantiles = quantiles_around(mean, self.spread)
        return SeriesForecast(mean, quantiles, {"loss_curve": self.loss_curve})


def train_on_windows(
    panel: Panel, own: SeriesNetwork, build: Callable[[int], WindowLearner], scaler: Scaler = standard
) -> TrainedNetwork:
    """Train one network, made by `build(input_days)`, on all of the panel's series.

    A short history gives at most a quarter of its days to validation and a third to the input.
    """
    today = len(panel.discharges)
    known = np.flatnonzero(~np.isnan(panel.discharges[:, 0]))
    earlier, later = np.split(known, [-min(own.validation_days, len(known) // 4)])
    input_days = min(own.input_days, len(known) // 3)
    scaling = Scaling.fit(panel, earlier, scaler)
    channels = scaling.channels(panel)

    def windows(days: np.ndarray, starts: np.ndarray) -> Windows:
        # Weights undo the scaling, so that the loss counts a patient the same in every series.
        weights = np.zeros(channels.shape[:2], np.float32)
        weights[days] = scaling.spread / scaling.spread.mean()
        has_target = np.isin(starts[:, None] + np.arange(HORIZON), days).any(axis=1)
        return Windows(channels, weights, starts[has_target], input_days)

    training = windows(earlier, np.arange(input_days, later[0] - HORIZON + 1))
    # Validation weeks start on the index date's weekday, as real forecasts do.
    validation = windows(later, np.arange(today - HORIZON, input_days, -HORIZON))
    learner = build(input_days)
    curve = train(learner, training, validation, own, panel.settings)
    observed = panel.discharges[(validation.starts[:, None] + np.arange(HORIZON)).ravel()]
    spread = dispersion(observed, _predict(learner, scaling, validation)[0])
    return TrainedNetwork(learner, scaling, input_days, spread, curve)


def _predict(learner: WindowLearner, scaling: Scaling, weeks: Windows) -> tuple[Floats, Floats | None]:
    """The mean as days by series, and the network's own quantiles if it has any."""
    series = len(scaling.centre)
    scaled = learner.predict(weeks[:][0]).reshape(len(weeks.starts), series, HORIZON, -1)
    counts = scaling.restore(scaled.transpose(0, 2, 3, 1)).reshape(-1, scaled.shape[-1], series)
    counts = np.sort(counts.clip(min=0).transpose(0, 2, 1))
    return (counts[..., 0], None) if scaled.shape[-1] == 1 else (counts @ _SHARES, counts)


def _counts(panel: Panel) -> Floats:
    """Days by series by discharges, admissions and predicted discharges; NaN where not known."""
    past = np.dstack([panel.discharges, panel.admissions])
    past = np.pad(past, [(0, HORIZON), (0, 0), (0, 0)], constant_values=np.nan)
    counts = np.dstack([past, np.zeros(past.shape[:2]) if panel.predicted is None else panel.predicted])
    counts[np.flatnonzero(np.isnan(panel.discharges[:, 0]))] = np.nan
    return counts
