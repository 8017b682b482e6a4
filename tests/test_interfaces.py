"""The command line and the Python calls, as a user meets them."""

import subprocess
import sys

import pandas as pd
import pytest

import discharge
from tests import tiny


def run(*arguments, cwd, code="from discharge.cli import main; main()"):
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=cwd, capture_output=True, text=True
    )


def test_help_loads_no_heavy_library(tmp_path):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
    done = run("--help", cwd=tmp_path, code=report + "from discharge.cli import main; main()")
    assert "long-stays" in done.stdout
    assert not {"numpy", "pandas", "pydantic", "prefect"} & set(done.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["absent.csv"], "absent.csv"),
        (["--country", "XX"], "ISO 3166"),
        (["--config", "no.toml"], "no.toml"),
    ],
)
def test_bad_input_exits_with_2_and_one_message(tmp_path, arguments, says):
    done = run("forecast", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert says in done.stderr
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.slow
def test_python_and_the_command_line_agree_and_patients_go_to_their_own_file(tmp_path):
    stays = tiny.stays()
    stays.to_csv(tmp_path / "stays.csv", index=False)
    assert run("forecast", "stays.csv", "--country", "GB", "--patients", cwd=tmp_path).returncode == 0
    written, returned = (
        pd.read_csv(tmp_path / "out/forecast.csv"),
        discharge.forecast(stays, country="GB"),
    )
    assert list(written) == list(returned)
    assert written["mean"].to_numpy() == pytest.approx(returned["mean"].to_numpy(), abs=1e-4)

    patients = pd.read_csv(tmp_path / "out/patients.csv")
    assert set(patients.stay_id) == set(stays.stay_id[stays.discharged.isna()])
    chances = patients.filter(regex=r"^p(\d|_later)$")
    assert chances.sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-3)
    files = [file for file in (tmp_path / "out").iterdir() if file.is_file()]
    marked = [file.name for file in files if tiny.MARKER.encode() in tiny.unpacked(file.read_bytes())]
    assert marked == ["patients.csv"]


def test_an_index_date_with_a_zone_is_the_hospital_s_own_day():
    late_on_sunday = pd.Timestamp("2025-03-23 23:30", tz="UTC")
    settings = {"models": "weekday-mean", "country": "ES", "timezone": "Europe/Madrid"}
    table = discharge.forecast(tiny.stays(), index_date=late_on_sunday, **settings)
    assert set(table.index_date) == {pd.Timestamp("2025-03-24")}


def test_a_backtest_from_python_returns_scores_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = discharge.backtest(tiny.stays(), weeks=3, models=["baselines"], country="GB", jobs=1)
    assert set(results.scores.model) == {"seasonal-naive", "weekday-mean"}
    assert set(results.scores.days) == {21}
    assert list(tmp_path.iterdir()) == []
