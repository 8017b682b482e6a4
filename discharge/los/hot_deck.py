"""Hot-deck imputation: a gap takes the value of the most similar training stay (Caetano, 2014)."""

import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin

from discharge.los.base import Stays
from discharge.los.features import BLANK_MEANS_NONE
from discharge.los.matrix import Transform, fit_dense

_MOST_DONORS = 5_000
_MOST_LEVELS = 20


def fit_hot_deck(training: Stays) -> Transform:
    """Similarity is distance over the inputs that every donor has."""
    donors = training.sample(_MOST_DONORS).features.drop(
        columns=list(BLANK_MEANS_NONE), errors="ignore"
    )
    dense = fit_dense(donors.dropna(axis=1), _MOST_LEVELS)
    places = dense(donors).to_numpy()

    def fill(features: pd.DataFrame) -> pd.DataFrame:
        filled, own = {}, dense(features).to_numpy()
        for name, donated in donors.items():
            gaps, known = features[name].isna().to_numpy(), np.flatnonzero(donated.notna())
            if gaps.any() and len(known):
                nearest = known[pairwise_distances_argmin(own[gaps], places[known])]
                values = features[name].to_numpy(copy=True)
                values[gaps] = donated.to_numpy()[nearest]
                filled[name] = pd.Series(values, features.index, dtype=donated.dtype.name)
        return features.assign(**filled)

    return fill
