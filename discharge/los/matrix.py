"""A dense, scaled matrix without gaps, for the models that need one."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from discharge.los.base import Stays
from discharge.los.encoding import fit_encoder

_MOST_LEVELS = 12  # one-hot columns for each category; its typical stay speaks for the other levels
_MOST_DEVIATIONS = 6  # a typing error must not throw a linear model or a network

ToMatrix = Callable[[pd.DataFrame], pd.DataFrame]


def fit_matrix(training: Stays) -> tuple[ToMatrix, pd.DataFrame]:
    """A function from admission features to a matrix, and the training stays' own matrix.

    Numbers are z-scores, and one-hot columns are 0 or 1. All are float32.
    """
    encoder, table = fit_encoder(training)
    numbers = table.select_dtypes("number")
    middle = numbers.median().fillna(0)
    filled = numbers.fillna(middle)
    mean, deviation = filled.mean(), filled.std(ddof=0).replace(0, 1)
    gappy = [name for name in numbers if numbers[name].isna().any()]
    levels = {
        name: table[name].value_counts().index[:_MOST_LEVELS].tolist()
        for name in table.select_dtypes("category")
    }

    def dense(rows: pd.DataFrame) -> pd.DataFrame:
        scaled = (rows[numbers.columns].fillna(middle) - mean) / deviation
        flags = {f"{name} missing": rows[name].isna() for name in gappy} | {
            f"{name}={level}": rows[name] == level for name in levels for level in levels[name]
        }
        parts = [
            scaled.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS),
            pd.DataFrame(flags, index=rows.index),
        ]
        return pd.concat(parts, axis=1).astype(np.float32)

    return lambda features: dense(encoder(features)), dense(table)
