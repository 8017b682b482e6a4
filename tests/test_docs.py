"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from discharge.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def examples(page):
    lines = [
        line.removeprefix("uv run ") for block in blocks(page, "sh") for line in block.splitlines()
    ]
    commands = [
        ["-m", *shlex.split(line, comments=True)] for line in lines if line.startswith("discharge ")
    ]
    return commands + [["-c", block] for block in blocks(page, "python")]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_a_page_s_examples_run_in_order(page, simulation, tmp_path):
    simulation.stays.to_csv(tmp_path / "stays.csv", index=False)
    quick = {"DISCHARGE_NETWORKS__MAX_EPOCHS": "1", "DISCHARGE_JOBS": "1"}
    for example in examples(page):
        done = subprocess.run(
            [sys.executable, *example],
            cwd=tmp_path,
            env=os.environ | quick,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{example}\n{done.stdout}\n{done.stderr}"


def test_every_example_of_settings_is_valid():
    found = [block for page in PAGES for block in blocks(page, "toml")]
    assert found
    for block in found:
        Settings(**tomllib.loads(block))


def test_every_setting_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in Settings.model_fields if not re.search(rf"`\[?{name}\b", manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w\- ]", "", title).replace(" ", "-") for title in titles]
