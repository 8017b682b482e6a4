"""Files, SQL and DataFrames become one checked table of stays for each site."""

from pathlib import Path

import pandas as pd

from discharge.extract.hospital import Extract, Finding, Hospital
from discharge.settings import Settings

__all__ = ["Extract", "Finding", "Hospital", "read_extract"]


def read_extract(
    source: str | Path | pd.DataFrame,
    settings: Settings,
    moves: pd.DataFrame | None = None,
    booked: pd.DataFrame | None = None,
) -> Extract:
    """Read and check the stays. `moves` and `booked` stand in for the settings' files."""
    if isinstance(source, pd.DataFrame):
        table = source.reset_index(drop=True)
    elif str(source).endswith(".parquet"):
        table = pd.read_parquet(source)
    else:
        table = pd.read_csv(source, dtype={"procedure": "str", "diagnosis": "str"})
    table = table.assign(
        row=table.index + 2,
        admitted=pd.to_datetime(table.admitted),
        discharged=pd.to_datetime(table.discharged),
    )
    for column, default in (("site", "hospital"), ("ward", "All"), ("department", "All")):
        if column not in table:
            table[column] = default
    end = table.admitted.max().normalize()
    if settings.extracted_at:
        end = pd.Timestamp(settings.extracted_at) - pd.Timedelta(days=1)
    hospitals = []
    for site, rows in table.groupby("site"):
        stays = rows.sort_values("admitted", kind="stable").reset_index(drop=True)
        own = None
        if moves is not None:
            own = moves.assign(stay=pd.Index(stays.stay_id).get_indexer(moves.stay_id))
            own = own.loc[own.stay >= 0, ["stay", "ward", "entered"]].sort_values(["stay", "entered"])
        hospitals.append(Hospital(str(site), stays.drop(columns="site"), end, own, booked))
    return Extract(tuple(hospitals))


def as_table(extract: Extract) -> pd.DataFrame:
    return pd.concat([h.stays.assign(site=h.site) for h in extract.hospitals], ignore_index=True)
