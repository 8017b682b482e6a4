from collections.abc import Sequence

import pandas as pd

from discharge.snapshot import Snapshot


def replay_los(
    model: str, refit: Snapshot, index_dates: Sequence[pd.Timestamp], whole: Snapshot
) -> dict[pd.Timestamp, dict[str, pd.DataFrame]]:
    return {}


def summarise_los(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    return {}
