"""Which stays a model learns from, and how any model is fitted and validated."""

from dataclasses import replace

import numpy as np
import pandas as pd

from discharge.los import LOS_MODELS
from discharge.los.base import Fitted, Stays
from discharge.los.constants import fit_median
from discharge.los.features import admission_features
from discharge.metrics import Floats
from discharge.snapshot import DAY, Snapshot

MIN_TRAINING_STAYS = 50
_SETTLING = 78 * DAY  # Oristrell and others (2024)


def has_times(snapshot: Snapshot) -> bool:
    """Whether admissions and discharges both have a time of day."""
    moments = (snapshot.stays[name].dropna() for name in ("admitted", "discharged"))
    return all((moment != moment.dt.normalize()).any() for moment in moments)


def length_of_stay(snapshot: Snapshot) -> Floats:
    """Each stay's nights, or fractional days where the extract has times. NaN while it is open."""
    admitted, discharged = snapshot.stays.admitted, snapshot.stays.discharged
    if not has_times(snapshot):
        admitted, discharged = admitted.dt.normalize(), discharged.dt.normalize()
    return ((discharged - admitted) / DAY).to_numpy(dtype=float)


def last_training_day(snapshot: Snapshot) -> pd.Timestamp:
    """Of later admissions, too many are still open: those that have closed are the short ones."""
    third = (snapshot.index_date - snapshot.history_start).days // 3 * DAY
    return snapshot.index_date - max(DAY, min(_SETTLING, third))


def admitted_between(snapshot: Snapshot, first: pd.Timestamp, last: pd.Timestamp) -> pd.Series:
    """Mark the stays admitted on usable days from `first` to `last`.

    No day before the history start is usable: the table holds only its longer stays.
    """
    usable = snapshot.usable[first:last]
    return snapshot.stays.admitted.dt.normalize().isin(usable.index[usable])


def closed_stays(snapshot: Snapshot, among: pd.Series) -> Stays:
    stays, days = snapshot.stays, length_of_stay(snapshot)
    patients = np.arange(len(stays))
    if "patient_id" in stays:
        known = pd.factorize(stays.patient_id)[0]
        patients = np.where(known >= 0, known, len(stays) + patients)
    every = Stays(
        admission_features(snapshot), days, stays.admitted.to_numpy(), patients, snapshot.settings
    )
    return every.take(among.to_numpy() & ~np.isnan(days))


def training_stays(snapshot: Snapshot) -> Stays:
    among = admitted_between(snapshot, snapshot.history_start, last_training_day(snapshot))
    return closed_stays(snapshot, among)


def fit_model(name: str, training: Stays) -> Fitted:
    """Fit a registered model. Its predictions are finite, and within the lengths that it saw."""
    fit = LOS_MODELS.load(name)
    if len(training) < MIN_TRAINING_STAYS or np.ptp(training.days) == 0:
        return replace(fit_median(training), fallback=None if name == "median" else "median")
    fitted: Fitted = fit(training)
    longest = training.days.max()

    def predict(features: pd.DataFrame) -> Floats:
        if len(features) == 0:
            return np.empty(0)
        days = np.asarray(fitted.predict(features), dtype=float).ravel()
        if len(days) != len(features) or np.isnan(days).any():
            raise FloatingPointError(f"{name} did not predict a number for every stay.")
        return days.clip(0, longest)

    return replace(fitted, predict=predict)


def out_of_fold(name: str, training: Stays, folds: int) -> Floats:
    """Each stay's days, as predicted by a model fitted without that patient."""
    predicted = np.empty(len(training))
    for fit_on, held_out in training.folds(folds):
        model = fit_model(name, training.take(fit_on))
        predicted[held_out] = model.predict(training.features.iloc[held_out])
    return predicted


def cross_validate(name: str, training: Stays, folds: int = 5) -> pd.DataFrame:
    """`fold`, `stays` and `mae` for each fold."""
    errors = pd.Series(np.abs(out_of_fold(name, training, folds) - training.days))
    by_fold = errors.groupby(training.fold_numbers(folds) + 1).agg(stays="size", mae="mean")
    return by_fold.rename_axis("fold").reset_index()
