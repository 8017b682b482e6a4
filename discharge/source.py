"""The extract that a run works on: the user's own, or the simulated hospital."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from discharge import simulate
from discharge.extract import Extract, read_extract
from discharge.settings import Settings
from discharge.workdays import check_country

Source = str | Path | pd.DataFrame | None


def open_source(
    source: Source,
    settings: Settings,
    moves: pd.DataFrame | None = None,
    booked: pd.DataFrame | None = None,
) -> tuple[Extract, Settings]:
    """Read the source. The simulated hospital brings its own calendar and beds to the settings."""
    check_country(settings)
    if source is not None:
        return read_extract(source, settings, moves, booked), settings
    made = simulate.simulate()
    settings = settings.model_copy(
        update={
            "country": simulate.COUNTRY,
            "subdivision": simulate.SUBDIVISION,
            "beds": settings.beds or made.beds,
            "columns": {},
        }
    )
    extract = read_extract(made.stays, settings, made.moves, made.booked)
    return replace(extract, simulated=True), settings
