"""What reading an extract yields: checked tables for each site, and what was found on the way."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd


@dataclass(frozen=True)
class Finding:
    """Something that a reader of the results should know. It names rows, never patients."""

    code: str
    message: str
    remedy: str = ""
    severity: Literal["note", "warning"] = "warning"
    site: str | None = None  # None: the whole extract


@dataclass(frozen=True)
class Hospital:
    """One site's checked tables, future and all. Models see only a `Snapshot` of it.

    stays   In order of admission, indexed 0 to n-1. Always: `row` (in the source), `admitted` and
            `discharged` (hospital time without a zone; NaT while open), `ward` and `department`
            (text, never blank). Then each optional column that the extract has, under our name,
            and the settings' `features`. Several codes in one cell are joined by ";", the
            principal one first. `admission_type` is lower case, and "elective" marks planned stays.
    moves   `stay` (an index into `stays`), `ward`, `entered`; in order of stay, then time. A stay
            with moves has one at its admission.
    booked  `date`, `ward`, `count`, `booked_on`.
    end     The extract end: the last complete day.
    """

    site: str
    stays: pd.DataFrame
    end: pd.Timestamp
    moves: pd.DataFrame | None = None
    booked: pd.DataFrame | None = None


@dataclass(frozen=True)
class Extract:
    hospitals: tuple[Hospital, ...]
    findings: tuple[Finding, ...] = ()
    simulated: bool = False
