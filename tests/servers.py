"""Real, throw-away servers on loopback. Import a fixture from here to use it."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def absent(what):
    """Skip for want of a program, except in CI, where everything must run."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed.")


class Postgres:
    """A PostgreSQL cluster in a temporary folder, reached with a password."""

    def __init__(self):
        found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
        initdb = next(filter(None, found), None) or absent("PostgreSQL")
        self.programs = Path(initdb).resolve().parent
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self.user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self.port, self.password = free_port(), f"pw{secrets.token_hex(8)}"
        (self.folder / "password").write_text(self.password)
        if self.user:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, self.user)
        options = "-U tester --pwfile=password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        self._run("initdb", "-D", "data", *options.split())
        with (self.folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(
                f"port={self.port}\nlisten_addresses='127.0.0.1'\nunix_socket_directories=''\nfsync=off\n"
            )

    def url(self, database="postgres", scheme="postgresql+psycopg"):
        return f"{scheme}://tester:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        self._run("createdb", *self._login(), name)
        return name

    def psql(self, script):
        self._run("psql", *self._login(), "-v", "ON_ERROR_STOP=1", "-c", script, "postgres")

    def dump(self, database):
        return self._run("pg_dump", *self._login(), database)

    def start(self):
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-w", "-t", "120")

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "fast", "-w", "-t", "120")

    def _login(self):
        return "-h", "127.0.0.1", "-p", str(self.port), "-U", "tester"

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self.programs / program, *arguments],
            cwd=self.folder,
            user=self.user,
            env=os.environ | {"PGPASSWORD": self.password},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    try:
        server.start()
        yield server
        server.stop()
    finally:
        shutil.rmtree(server.folder, ignore_errors=True)


@pytest.fixture(scope="session")
def postgres_url(postgres):
    """An empty database's SQLAlchemy URL, password included. Import `postgres` beside this."""
    return postgres.url(postgres.new_database())
