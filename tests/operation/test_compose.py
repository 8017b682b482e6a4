import json
import re

import pytest

from tests.operation.stack import PASSWORDS, PROJECT, compose_config


@pytest.fixture(scope="module")
def services():
    done = compose_config(PASSWORDS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("password", PASSWORDS)
def test_there_is_no_default_password(password):
    done = compose_config(PASSWORDS | {password: ""})
    assert done.returncode and f"Set {password}" in done.stderr


def test_only_the_ui_and_the_database_are_published_and_only_on_loopback(services):
    ports = [
        (name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", [])
    ]
    assert ports == [("postgres", "127.0.0.1"), ("server", "127.0.0.1")]


def test_every_service_is_pinned_checked_and_not_root(services):
    for name, service in services.items():
        assert re.search(r":\d+\.\d+", service["image"]), name
        assert service["user"] in ("1000", "postgres"), name
        assert "healthcheck" in service or service["restart"] == "no", name
        assert name == "postgres" or service["environment"]["DO_NOT_TRACK"] == "1", name


def test_the_image_copies_only_what_exists_and_what_the_builder_is_sent():
    lines = (PROJECT / "deploy" / "Dockerfile").read_text().splitlines()
    copied = {path for line in lines if line.startswith("COPY") for path in line.split()[1:-1]}
    ignore = (PROJECT / "deploy" / "Dockerfile.dockerignore").read_text().splitlines()
    assert copied == {line[1:] for line in ignore if line.startswith("!")}
    assert all((PROJECT / path).exists() for path in copied)
