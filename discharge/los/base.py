"""The interface of every length-of-stay model: `fit(training: Stays) -> Fitted`."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from discharge.metrics import Floats
from discharge.settings import Settings

Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Stays:
    """Closed stays to learn from or to test on, in order of admission."""

    features: pd.DataFrame  # from `admission_features`, indexed as the snapshot's stays
    days: Floats  # the length of each
    admitted: NDArray[np.datetime64]
    patients: Rows  # equal for one patient's stays
    settings: Settings

    def __len__(self) -> int:
        return len(self.days)

    def take(self, rows: NDArray[Any]) -> "Stays":
        """The stays at these positions, or under this mask."""
        return replace(
            self,
            features=self.features.iloc[rows],
            days=self.days[rows],
            admitted=self.admitted[rows],
            patients=self.patients[rows],
        )

    def sample(self, size: int) -> "Stays":
        """At most `size` stays, drawn at random."""
        if len(self) <= size:
            return self
        drawn = np.random.default_rng(self.settings.seed).choice(len(self), size, replace=False)
        return self.take(np.sort(drawn))

    def fold_numbers(self, folds: int, repeat: int = 0) -> Rows:
        """A random fold for each stay. One patient's stays share a fold."""
        patient, distinct = pd.factorize(self.patients)
        return (
            np.random.default_rng([self.settings.seed, repeat]).permutation(len(distinct))[patient]
            % folds
        )

    def folds(self, folds: int, repeat: int = 0) -> Iterator[tuple[Rows, Rows]]:
        """Positions to fit on and to predict, for each fold that has any."""
        numbers = self.fold_numbers(folds, repeat)
        for number in np.unique(numbers):
            yield np.flatnonzero(numbers != number), np.flatnonzero(numbers == number)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fitted model. Nothing in it but `predict` holds anything about a patient."""

    predict: Callable[[pd.DataFrame], Floats]  # admission features -> days
    importance: pd.Series | None = None  # each input's share, largest first
    loss_curve: pd.DataFrame | None = None  # `epoch`, `training`, `validation`
    search: pd.DataFrame | None = None  # candidates in order, the default first: settings and `loss`
    chosen: Mapping[str, Any] = field(default_factory=dict)  # what a search or heuristic settled on
    notes: tuple[str, ...] = ()  # such as that a sample was used
    fallback: str | None = None  # the simpler model that stood in


def shares(names: Any, weights: Any) -> pd.Series:
    """Weights as the shares that `Fitted.importance` holds."""
    weights = pd.Series(np.asarray(weights, dtype=float), index=list(names))
    return (weights / (weights.sum() or 1)).sort_values(ascending=False, kind="stable")
