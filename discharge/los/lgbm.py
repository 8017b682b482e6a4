"""LightGBM under absolute error, with few and well-filled leaves (Oristrell and others, 2024)."""

import lightgbm
import numpy as np
import pandas as pd

from discharge.los.base import Fitted, Stays, shares
from discharge.los.encoding import fit_encoder

DEFAULTS = {"num_iterations": 80, "learning_rate": 0.1, "num_leaves": 24, "min_data_in_leaf": 30}


def fit(training: Stays) -> Fitted:
    encoder, table = fit_encoder(training)
    numbers = list(table.select_dtypes("number")) or list(table)
    parameters = DEFAULTS | {
        "objective": "l1",
        "max_bin": 63,
        "feature_fraction": 0.5,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "seed": training.settings.seed,
        "verbosity": -1,
    }
    booster = lightgbm.train(parameters, lightgbm.Dataset(table[numbers].to_numpy(), training.days))

    def predict(features: pd.DataFrame) -> np.ndarray:
        return np.asarray(booster.predict(encoder(features)[numbers].to_numpy(), num_threads=1))

    return Fitted(predict, importance=shares(numbers, booster.feature_importance("gain")))
