"""flows/backtest.py and deploy/serve.py, with no server running beforehand."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import pandas as pd
import psutil
import pytest

import discharge
from tests import tiny
from tests.operation.stack import (
    PROJECT,
    eventually,
    guarded_environment,
    has_ended,
    kill_with_children,
)
from tests.servers import free_port

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("scripts")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Shared, because a new Prefect database takes long to make."""
    folder = tmp_path_factory.mktemp("scripts")
    tiny.with_bad_rows(tiny.stays()).to_csv(folder / "stays.csv", index=False)
    (folder / "hospital.toml").write_text('timezone = "Asia/Tokyo"\nflows.stays = "stays.csv"')
    return folder


def run(folder, *arguments, **variables):
    environment = guarded_environment(folder) | variables
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )


def test_the_guard_notes_and_stops_an_attempt_to_go_out(tmp_path):
    # This raises the event that a connection would, and opens no socket.
    done = run(tmp_path, "-c", "import sys; sys.audit('socket.connect', None, ('elsewhere', 80))")
    assert done.returncode and "elsewhere" in (tmp_path / "attempts.txt").read_text()


def test_the_backtest_flow_needs_no_server_and_loses_no_record(folder):
    options = ["--weeks", "4", "--models", "baselines", "--jobs", "1"]
    done = run(folder, PROJECT / "flows/backtest.py", "stays.csv", *options, DISCHARGE_REFIT_EVERY="1")
    log = (folder / "prefect" / "server.log").read_text()
    assert done.returncode == 0, done.stderr
    assert "seasonal-naive" in done.stdout
    assert "Traceback" not in done.stdout + done.stderr + log
    assert (folder / "attempts.txt").read_text() == ""
    with closing(sqlite3.connect(folder / "prefect" / "prefect.db")) as prefect:
        states = prefect.execute("SELECT state_type, count(*) FROM task_run GROUP BY 1").fetchall()
        everything = "\n".join(prefect.iterdump())
    assert states == [("COMPLETED", 1 + 2 * 4)]
    assert "Finished in state Completed" in everything and "leaderboard" in everything
    assert tiny.MARKER not in everything + done.stdout + done.stderr + log
    assert '"stays": "**********"' in everything
    with pytest.warns(UserWarning):
        direct = discharge.backtest(folder / "stays.csv", weeks=4, models="baselines", jobs=1)
    assert pd.read_csv(folder / "out" / "forecast.csv").q90.tolist() == direct.forecasts.q90.tolist()


def test_one_command_serves_the_schedule_and_the_ui_and_leaves_nothing_behind(folder):
    port, log = free_port(), folder / "serve.log"
    command = [
        sys.executable,
        PROJECT / "deploy/serve.py",
        "--config",
        "hospital.toml",
        "--port",
        str(port),
    ]
    with log.open("w") as output:
        serve = subprocess.Popen(
            command, cwd=folder, env=guarded_environment(folder), stdout=output, stderr=output
        )
    try:
        eventually(lambda: serve.poll() is not None or "Open http" in log.read_text())
        assert serve.poll() is None, log.read_text()
        url, login = f"http://127.0.0.1:{port}", (folder / "prefect" / "login")
        assert login.stat().st_mode & 0o077 == 0
        assert httpx.get(f"{url}/api/admin/version").status_code == 401
        with httpx.Client(
            base_url=url, auth=tuple(login.read_text().strip().split(":")), timeout=60
        ) as ui:
            assert "<html" in ui.get("/", follow_redirects=True).text
            (planned,) = ui.get("/api/deployments/name/weekly/weekly").json()["schedules"]
            eventually(lambda: ui.post("/api/work_pools/discharge/workers/filter").json(), pause=1)
        assert (planned["schedule"]["cron"], planned["schedule"]["timezone"]) == (
            "0 6 * * 1",
            "Asia/Tokyo",
        )
        assert (folder / "attempts.txt").read_text() == ""
        children = psutil.Process(serve.pid).children()
        serve.kill()
        assert len(children) == 2
        eventually(lambda: all(map(has_ended, children)), seconds=120)
    finally:
        kill_with_children(serve)
