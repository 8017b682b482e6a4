"""A dense, scaled matrix without gaps, for the models that need one."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from discharge.los.base import Stays
from discharge.los.encoding import fit_encoder

_MOST_LEVELS = 40  # one-hot columns for each category; its typical stay speaks for the other levels
_MOST_DEVIATIONS = 6  # a typing error must not throw a linear model or a network
# A matrix with one-hot columns is wide, and scikit-learn's solvers keep several copies of it.
MOST_WIDE_ROWS = 100_000

Transform = Callable[[pd.DataFrame], pd.DataFrame]


def fit_matrix(training: Stays, one_hot: bool = True) -> tuple[Transform, pd.DataFrame]:
    """A function from admission features to a matrix, and the training stays' own matrix."""
    asked = training.settings.los.one_hot
    encoder, table = fit_encoder(training)
    dense = fit_dense(table, _MOST_LEVELS if (one_hot if asked is None else asked) else 0)
    return lambda features: dense(encoder(features)), dense(table)


def fit_narrow_matrix(training: Stays) -> tuple[Transform, pd.DataFrame]:
    """Without one-hot columns unless the settings ask: they slow trees and drown distances."""
    return fit_matrix(training, one_hot=False)


def fit_dense(table: pd.DataFrame, most_levels: int) -> Transform:
    """Numbers become z-scores, with the median in a gap, and a category's commonest levels 0 or 1.

    The result is float32. A column that is no number is named `input=level` or `input=missing`.
    """
    numbers = table.select_dtypes("number")
    middle = numbers.median().fillna(0)
    filled = numbers.fillna(middle)
    mean, deviation = filled.mean(), filled.std(ddof=0).replace(0, 1)
    gappy = [name for name in numbers if numbers[name].isna().any()]
    counts = {name: table[name].value_counts() for name in table.select_dtypes("category")}
    levels = [(name, level) for name, n in counts.items() for level in n.index[n > 0][:most_levels]]

    def dense(rows: pd.DataFrame) -> pd.DataFrame:
        scaled = (rows[numbers.columns].fillna(middle) - mean) / deviation
        flags = {f"{name}=missing": rows[name].isna() for name in gappy}
        flags |= {f"{name}={level}": rows[name] == level for name, level in levels}
        parts = scaled.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS), pd.DataFrame(flags, index=rows.index)
        return pd.concat(parts, axis=1).astype(np.float32)

    return dense
