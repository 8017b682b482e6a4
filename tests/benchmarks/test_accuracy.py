"""The accuracy benchmark: its arithmetic, and the forecasts that it keeps."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import discharge
from tests.forecasters.awkward import awkward


@pytest.fixture
def accuracy(monkeypatch, pytestconfig):
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "benchmarks")
    return import_module("accuracy")


def hospital(errors):
    """Two weeks of ten discharges a day, which each model misses by the same number every day."""
    keys = {
        "model": list(errors),
        "level": ["hospital", "ward"],
        "index_date": pd.to_datetime(["2024-01-01", "2024-01-08"]),
        "horizon": range(1, 8),
    }
    rows = pd.MultiIndex.from_product(keys.values(), names=keys).to_frame(index=False)
    point = 10 + rows.model.map(errors)
    return rows.assign(
        measure="discharges", observed=10.0, point=point, mean=point, q10=point - 1, q90=point + 1
    )


def test_ratios_are_to_each_hospitals_best_peer_and_pooled_as_geometric_means(accuracy):
    first = hospital({"census": 1, "chronos-2": 2, "weekday-mean": 4})
    second = hospital({"census": 4, "chronos-2": 8, "weekday-mean": 2})
    census = accuracy.table([first, second]).set_index("Model").loc["`census`"]
    assert census["Hospital MAE"] == "2.00"  # the root of 1 x 4
    assert census["Hospital / best peer"] == "1.000 [1.00, 1.00]"  # of 1/2 x 4/2
    assert census["Day 1 / weekday mean"] == "0.707 [0.71, 0.71]"  # of 1/4 x 4/2
    assert census[["In 80% range", "`q10` met", "Bias"]].tolist() == ["50.0%", "50.0%", "+25.0%"]


def test_the_interval_comes_from_the_weeks_differences(accuracy):
    rows = hospital({"census": 1, "weekday-mean": 4})
    rows.loc[(rows.model == "census") & (rows.index_date == "2024-01-08"), "point"] = 13
    assert accuracy.table([rows])["Hospital / best peer"][0] == "0.500 [0.25, 0.75]"


@pytest.mark.slow
def test_a_rerun_compares_with_the_kept_models_of_the_same_data_only(accuracy, tmp_path, capsys):
    stays = tmp_path / "stays.parquet"

    def run(table, models):
        table.to_parquet(stays)
        options = ["--country", "ES", "--weeks", "2", "--jobs", "1", "--out", str(tmp_path / "kept")]
        accuracy.main([str(stays), *options, "--models", models])
        rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if "| `" in line[:3]]
        return {row[0].strip("| `"): float(row[1]) for row in rows}

    table = awkward().stays
    first = run(table, "plain-loop")
    second = run(table, "sarimax,prophet")
    assert set(second) == {"weekday-mean", "plain-prophet", "plain-sarimax", "prophet", "sarimax"}
    assert first.items() <= second.items()
    assert second["prophet"] == second["plain-prophet"]
    assert second["sarimax"] == pytest.approx(second["plain-sarimax"], abs=0.15)
    board = discharge.backtest(table, weeks=2, models="weekday-mean", country="ES").tables[
        "leaderboard"
    ]
    assert second["weekday-mean"] == np.round(board.mae[0], 2)
    assert set(run(table[::2], "")) == {"weekday-mean"}
