"""The wheel works by itself: outside the checkout, with the core dependencies and no others."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests import tiny
from tests.servers import absent

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_a_wheel_in_a_clean_environment_forecasts_and_backtests(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return " ".join(done.stdout.split())

    uv = shutil.which("uv") or absent("uv")
    run(uv, "build", "--wheel", "--out-dir", "dist", ROOT)
    # The locked versions are the ones that uv has already downloaded.
    run(
        uv,
        "export",
        "--project",
        ROOT,
        "--frozen",
        "--no-emit-project",
        "--no-hashes",
        "-o",
        "locked.txt",
    )
    run(uv, "venv", "--python", sys.executable, "clean")
    wheel = next((tmp_path / "dist").glob("*.whl"))
    run(uv, "pip", "install", "--python", "clean", "--constraint", "locked.txt", wheel)

    program = shutil.which("discharge", path=tmp_path / "clean" / Path(sys.executable).parent.name)
    tiny.stays().to_csv(tmp_path / "stays.csv", index=False)
    run(program, "forecast", "stays.csv")
    assert "North" in (tmp_path / "out/report.html").read_text("utf-8")
    said = run(program, "backtest", "stays.csv", "--weeks", "1", "--jobs", "1")
    assert "--extra neural" in said
    models = set(pd.read_csv(tmp_path / "out/scores.csv").model)
    assert models == {"census", "seasonal-naive", "weekday-mean", "lgbm", "sarimax", "prophet"}
