import numpy as np
import pytest

from discharge.report.rounding import round_table

PARENTS = np.array([-1, 0, 1, 1, 1, 0, 5, 5])


def table(wards):
    first, second = wards[:3].sum(axis=0), wards[3:].sum(axis=0)
    return np.vstack([first + second, first, wards[:3], second, wards[3:]])


@pytest.mark.parametrize("seed", range(25))
def test_every_total_adds_up_and_every_number_is_within_one(seed):
    rng = np.random.default_rng(seed)
    exact = table(rng.gamma(0.7, rng.choice([0.3, 3, 300]), (5, 7)).round(rng.choice([1, 9])))
    printed, adds_up = round_table(exact, PARENTS)
    assert adds_up
    assert (printed == table(printed[PARENTS > 0])).all()
    assert (printed[:, :7].sum(axis=1) == printed[:, 7]).all()
    assert np.abs(printed - np.column_stack([exact, exact.sum(axis=1)])).max() <= 1


def test_a_quiet_ward_keeps_its_weekly_total():
    printed, _ = round_table(table(np.full((5, 7), 0.3)), PARENTS)
    assert set(printed[PARENTS > 0, 7]) <= {2, 3}


def test_lines_forecast_apart_are_not_forced_to_add_up():
    printed, adds_up = round_table(np.array([[9.8], [3.1], [4.2]]), np.array([-1, 0, 0]), False)
    assert not adds_up
    assert printed.ravel().tolist() == [10, 3, 4]
