import io

import numpy as np
import pandas as pd

from discharge.series import Counts
from tests.census.made import MONDAY, snapshot_of, ward

STAYS = """stay_id,admitted,discharged,ward
a,2024-08-30,2024-08-30,A
b,2024-08-30,2024-09-01,B
c,2024-08-31,2024-09-05,A
d,2024-09-02,2024-09-03,A
"""
MOVES = """stay_id,ward,entered
b,A,2024-08-30
b,B,2024-08-31
c,B,2024-08-31
c,A,2024-09-03
"""


def test_counts_follow_patients_from_ward_to_ward():
    stays = pd.read_csv(io.StringIO(STAYS), parse_dates=["admitted", "discharged"])
    others = ward("C", 10, 2).assign(stay_id=lambda table: table.index.astype(str))
    excluded = [{"first": "2024-08-01", "last": "2024-08-01"}]
    counts = Counts(snapshot_of(stays, others, moves=pd.read_csv(io.StringIO(MOVES)), exclude=excluded))
    last_three_days = np.s_[-3:, -3:-1]
    assert counts.days[-1] == MONDAY - pd.Timedelta(days=1)
    assert counts.admissions[last_three_days].T.tolist() == [[2, 0, 0], [0, 1, 0]]
    assert counts.discharges[last_three_days].T.tolist() == [[1, 0, 0], [0, 0, 1]]
    assert counts.occupancy[last_three_days].T.tolist() == [[1, 0, 0], [0, 2, 1]]
    assert counts.occupancy[-1, 0] == counts.snapshot.stays.discharged.isna().sum()
    assert counts.days[np.isnan(counts.discharges[:, 0])].tolist() == [pd.Timestamp("2024-08-01")]
