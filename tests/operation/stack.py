"""The services of docker-compose.yml, with their own commands and settings, as local processes."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pandas as pd
import psutil
import sqlalchemy as sa

from tests.servers import absent, free_port

HERE = Path(__file__).parent
PROJECT = HERE.parents[1]
PASSWORDS = {"POSTGRES_PASSWORD": "ZQXdatabase", "PREFECT_PASSWORD": "ZQXlogin"}


def compose_config(variables):
    """The finished process of `docker compose config`, on the example environment file."""
    if shutil.which("docker-compose"):
        compose = ["docker-compose"]
    else:
        compose = ["docker", "compose"]
        if not shutil.which("docker") or subprocess.run(compose, capture_output=True).returncode:
            absent("Docker Compose")
    options = ["--env-file", "deploy/env.example", "--profile", "dask", "config", "--format", "json"]
    return subprocess.run(
        [*compose, *options], cwd=PROJECT, env=os.environ | variables, capture_output=True, text=True
    )


def guarded_environment(folder):
    """For a process that has its own Prefect home, and whose attempts to go out end in attempts.txt."""
    (folder / "attempts.txt").touch()
    ours = ("PREFECT_", "DISCHARGE_", "DO_NOT_TRACK")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)} | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(HERE / "guard"), str(PROJECT)]),
        "ATTEMPTS": str(folder / "attempts.txt"),
        "PREFECT_HOME": str(folder / "prefect"),
    }


def eventually(look, seconds=600, pause=0.5):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(pause)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_with_children(process):
    with suppress(psutil.NoSuchProcess):
        for each in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


class Stack:
    def __init__(self, folder, postgres):
        self.folder, self.postgres, self.processes = folder, postgres, []
        self.services = json.loads(compose_config(PASSWORDS).stdout)["services"]
        self.ports = {port: str(free_port()) for port in ("4200", "8080", "8786", "8787")}
        self.url = f"http://127.0.0.1:{self.ports['4200']}"
        login = ("admin", PASSWORDS["PREFECT_PASSWORD"])
        self.client = httpx.Client(base_url=f"{self.url}/api", auth=login, timeout=120)
        self.store = self.environment("worker")["DISCHARGE_STORE"]

    def create_databases(self):
        """As PostgreSQL's image does with the service's settings."""
        settings = self.services["postgres"]["environment"]
        user, password = settings["POSTGRES_USER"], settings["POSTGRES_PASSWORD"]
        self.postgres.psql(f"CREATE ROLE {user} SUPERUSER LOGIN PASSWORD '{password}'")
        self.postgres.psql(f"CREATE DATABASE {user}")
        self.postgres.psql((PROJECT / "deploy" / "databases.sql").read_text())

    def local(self, text):
        """Put loopback, free ports and scratch folders in place of the containers' own."""
        hosts = {f"{name}:": "127.0.0.1:" for name in ("server", "dask-scheduler")}
        hosts |= {"0.0.0.0": "127.0.0.1", "postgres:5432": f"127.0.0.1:{self.postgres.port}"}
        if text.startswith(("/hospital", "/results", "/home")):
            return f"{self.folder}{text}"
        for port, free in {**self.ports, "8790": "0"}.items():
            if text == port or f":{port}" in text:
                text = text.replace(port, free)
                break
        for old, new in hosts.items():
            text = text.replace(old, new)
        return text

    def environment(self, service):
        given = self.services[service]["environment"]
        own = {name: self.local(value) for name, value in given.items() if value is not None}
        quick = {"PREFECT_WORKER_QUERY_SECONDS": "2", "DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        return guarded_environment(self.folder) | quick | own

    def start(self, service, *more):
        command = [*map(self.local, self.services[service]["command"]), *more]
        with (self.folder / f"{service}.log").open("ab") as log:
            process = subprocess.Popen(
                command, cwd=PROJECT, env=self.environment(service), stdout=log, stderr=log
            )
        self.processes.append(process)
        return process

    def start_healthy(self, service):
        process = self.start(service)
        check = [self.local(word) for word in self.services[service]["healthcheck"]["test"][1:]]

        def healthy():
            assert process.poll() is None, self.log(service)
            return not subprocess.run(
                check, env=self.environment(service), capture_output=True
            ).returncode

        eventually(healthy, pause=3)
        return process

    def stop(self):
        self.client.close()
        for process in reversed(self.processes):
            kill_with_children(process)

    def log(self, service):
        return (self.folder / f"{service}.log").read_text()

    def api(self, path, body=None):
        """POST the body if there is one, or else GET."""
        response = self.client.request("GET" if body is None else "POST", path, json=body)
        assert response.is_success, response.text
        return response.json()

    def deployment(self, name):
        return self.api(f"/deployments/name/{name}/{name}")

    def ended(self, run):
        def look():
            now = self.api(f"/flow_runs/{run['id']}")
            return now["state_type"] in ("COMPLETED", "FAILED", "CRASHED") and now

        return eventually(look, pause=1)

    def of_run(self, what, run):
        return self.api(f"/{what}/filter", {"flow_runs": {"id": {"any_": [run["id"]]}}})

    def read(self, query):
        url = sa.make_url(self.store).set(drivername="postgresql+psycopg")
        return pd.read_sql(query, sa.create_engine(url, poolclass=sa.NullPool))
