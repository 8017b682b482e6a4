"""The steps from a source to each site's checked tables, and back to one table."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from discharge.errors import InputError
from discharge.extract import columns, giveaways, wards
from discharge.extract.cohort import cohort_columns, in_cohort
from discharge.extract.columns import NOT_FEATURES, SOURCE_ROW, Layout, header_key
from discharge.extract.ending import Ending, find_ending, reopen_stays, without_strays
from discharge.extract.hospital import DATES_SHIFTED, Extract, Hospital
from discharge.extract.limits import check_limit
from discharge.extract.notes import Notes
from discharge.extract.readers import is_url, read_table
from discharge.extract.readers.mimic import find_mimic, read_mimic
from discharge.extract.readers.raw import Raw, from_frame
from discharge.extract.repeats import one_row_a_stay
from discharge.extract.rows import clean_stays
from discharge.extract.side_tables import bookings_of, moves_of
from discharge.extract.timeline import date_of, day_number, day_numbers
from discharge.extract.values import among, renamed, spellings
from discharge.settings import Settings

Table = pd.DataFrame
# De-identified data sets move their patients into the next century.
_SHIFTED_FROM = pd.Timestamp("2100-01-01")
_ENDING = "discharge_ending"


def read_extract(
    source: str | Path | Table,
    settings: Settings,
    moves: Table | None = None,
    booked: Table | None = None,
) -> Extract:
    """Read and check the stays. `moves` and `booked` stand in for the settings' files."""
    notes, layout, kind = Notes(), columns.stays_layout(settings), "table"
    raw_moves = _side_table(moves, "moves", columns.moves_layout(settings), source, settings)
    raw_booked = _side_table(booked, "booked", columns.booked_layout(settings), source, settings)
    if files := find_mimic(source):
        kind, raw, transfers = read_mimic(files, layout)
        if transfers is not None and raw_moves is None:
            raw_moves = from_frame(transfers, columns.moves_layout(settings), kind)
    else:
        beside = [path for path in (settings.moves, settings.booked) if path]
        raw = read_table(source, layout, settings, settings.query, beside)
        _check_named_columns(raw, layout, raw_moves is not None)
    raw = _without_ignored(raw, settings, notes)

    in_our_time = settings.model_copy(update={"source_timezone": None})
    table = clean_stays(raw, in_our_time if SOURCE_ROW in raw.headers else settings, notes)
    shifted = bool(files) or table.admitted.median() >= _SHIFTED_FROM
    if shifted:
        notes.note("dates-shifted", DATES_SHIFTED)
    else:
        table = _rows(table, without_strays(table, settings, notes))
        check_limit(
            "years of dates", np.ptp(np.quantile(day_numbers(table.admitted), [0.01, 0.99])) / 365
        )
    reopened = None if shifted else reopen_stays(table, notes)
    stays, moves, booked, in_rows = _with_wards(table, raw_moves, raw_booked, settings, notes)
    if shifted:
        last = day_number(stays[["admitted", "discharged"]].max().max())
        ending = Ending(last, last + 1)
    else:
        ending = _remembered_ending(source, settings) or find_ending(stays, reopened, settings, notes)
    stays, moves, booked = _narrowed(stays, moves, booked, settings, notes)

    about = Hospital(
        "",
        stays,
        date_of(ending.end),
        latest_index_date=date_of(ending.latest_index),
        census_until=None if ending.census_until is None else date_of(ending.census_until),
        withheld=_filled_at_discharge(stays, settings, notes),
        dates_shifted=shifted,
    )
    unused = tuple(h for h in raw.headers if h and h not in raw.mapping.values())
    hospitals = tuple(_sites(about, moves, booked))
    return Extract(
        hospitals,
        tuple(notes.findings),
        False,
        notes.set_aside,
        kind,
        len(raw.table),
        raw.mapping,
        unused,
        in_rows,
    )


def as_table(extract: Extract) -> Table:
    """The stays under our names. Read again with the same settings, they give the same extract.

    A source with a row for each ward move keeps that shape, with the column `entered`.
    """
    tables = []
    for hospital in extract.hospitals:
        stays, moves = hospital.stays, hospital.moves
        if extract.moves_in_rows and moves is not None:
            stays = stays.take(moves.stay).assign(ward=moves.ward.array, entered=moves.entered.array)
        tables.append(stays.assign(site=hospital.site))
    table = pd.concat(tables, ignore_index=True).rename(columns={"row": SOURCE_ROW})
    table = table[["site", *table.columns.drop("site")]]
    first = extract.hospitals[0]
    days = (first.end, first.latest_index_date or first.end + pd.Timedelta(days=1), first.census_until)
    ending = Ending(*(day and day_number(day) for day in days))
    table.attrs[_ENDING] = {"of": _dates_digest(table), "days": asdict(ending)}
    return table


def _dates_digest(table: Table) -> str:
    return str(pd.util.hash_pandas_object(table.filter(["admitted", "discharged"]), index=False).sum())


def _remembered_ending(source: Any, settings: Settings) -> Ending | None:
    """The end of an unchanged table from `as_table`, whose cohort alone might suggest another."""
    kept = (
        source.attrs.get(_ENDING) if isinstance(source, Table) and not settings.extracted_at else None
    )
    return Ending(**kept["days"]) if kept and kept["of"] == _dates_digest(source) else None


def _side_table(
    given: Table | None, name: str, layout: Layout, source: Any, settings: Settings
) -> Raw | None:
    if given is not None:
        return from_frame(given, layout, f"The table of {name}")
    if path := getattr(settings, name):
        return read_table(path, layout, settings)
    query = getattr(settings, f"{name}_query")
    if query and not is_url(source):
        raise InputError(f"`{name}_query` needs a database URL as the source.")
    return read_table(source, layout, settings, query) if query else None


def _check_named_columns(raw: Raw, layout: Layout, has_moves: bool) -> None:
    """A header that the settings name must be there: a guess in its place could be the wrong column."""
    found = {header_key(theirs): ours for ours, theirs in raw.mapping.items()}
    elsewhere = {"date", "count", "booked_on", *(("ward", "entered", "stay_id") if has_moves else ())}
    named = (
        {}
        if SOURCE_ROW in raw.headers
        else {o: t for o, t in layout.mapped.items() if o not in elsewhere}
    )
    for ours, theirs in (
        {name: name for name in layout.features if name not in raw.mapping} | named
    ).items():
        if (
            theirs
            and header_key(theirs) not in found
            and (ours in named or SOURCE_ROW not in raw.headers)
        ):
            raise InputError(
                f"The settings name the column {theirs!r}, which the extract does not have. "
                f"Its headers are: {', '.join(raw.headers[:60])}."
            )
        if ours not in named and found.get(header_key(theirs)) in NOT_FEATURES:
            raise InputError(f"{theirs!r} cannot be a feature. Take it out of `features`.")


def _without_ignored(raw: Raw, settings: Settings, notes: Notes) -> Raw:
    ignored = {header_key(name) for name in settings.ignore}
    known = {header_key(name) for name in (*columns.STAY_COLUMNS, *settings.features, *raw.headers)}
    if SOURCE_ROW not in raw.headers and (
        unknown := [n for n in settings.ignore if header_key(n) not in known]
    ):
        notes.warn(
            "ignore-unmatched",
            f"`ignore` lists {unknown[0]!r}, which is no column.",
            "Check the spelling.",
        )
    needed = {"admitted", "discharged", "ward", "department", *cohort_columns(settings)}
    dropped = [
        ours
        for ours, theirs in raw.mapping.items()
        if ours not in needed and ignored & {header_key(ours), header_key(theirs)}
    ]
    mapping = {ours: theirs for ours, theirs in raw.mapping.items() if ours not in dropped}
    return Raw(raw.table.drop(columns=dropped), raw.headers, mapping)


def _rows(table: Table, keep: Any) -> Table:
    return table if keep.all() else table[keep].reset_index(drop=True)


def _with_wards(
    table: Table, raw_moves: Raw | None, raw_booked: Raw | None, settings: Settings, notes: Notes
) -> tuple[Table, Table | None, Table | None, bool]:
    """One row a stay, one spelling a name, and the side tables. Last, whether the rows were moves."""
    # No index date comes before this, so what is settled by then is known to every snapshot.
    settled = table.discharged.min() + pd.Timedelta(weeks=10)
    for name in table.columns[table.dtypes == "str"].difference(
        [*columns.CODES, *columns.IDENTIFIERS, "file", "ward"]
    ):
        table[name] = renamed(table[name], spellings(table[name], table.admitted, settled))
    check_limit("sites", sites := table.site.nunique())
    if "ward" in table:
        check_limit("wards at one site", table.ward.nunique() / sites)
        wards.name_wards([(table, "admitted")], settings, settled)
    stays, moves = one_row_a_stay(table, notes)
    in_rows = moves is not None and raw_moves is None
    if raw_moves is not None:
        moves = moves_of(raw_moves, stays, settings, notes)
    if "department" not in stays or stays.department.isna().all():
        stays["department"] = wards.ALL
    if "ward" not in stays or stays.ward.isna().all():
        stays["ward"] = (
            stays.department if moves is None else stays.department.mask(lambda each: each.notna())
        )
        if moves is None:
            notes.note(
                "no-wards",
                "There is no ward column, so no ward has a forecast of its own.",
                "If the extract has one, name it under [columns].",
            )
    booked = raw_booked and bookings_of(raw_booked, stays, settings, notes)
    timed = [(t, time) for t, time in ((moves, "entered"), (booked, "booked_on")) if t is not None]
    if timed:
        wards.name_wards([(stays, "admitted"), *timed], settings, settled)
    moves = None if moves is None else wards.clean_moves(moves, stays, settings, notes)
    wards.fill_wards(stays, moves, settings, notes)
    return stays, moves, booked, in_rows


def _narrowed(
    stays: Table, moves: Table | None, booked: Table | None, settings: Settings, notes: Notes
) -> tuple[Table, Table | None, Table | None]:
    """Apply the cohort, the split by sex, and what is left of `ignore`."""
    if settings.cohort.active:
        first = (
            stays.ward if moves is None else moves.ward[moves.stay.diff() != 0].set_axis(stays.index)
        )
        keep = in_cohort(stays, first, settings, notes).to_numpy()
        stays = _rows(stays, keep)
        if moves is not None:
            moves = _rows(moves.assign(stay=(np.cumsum(keep) - 1)[moves.stay]), keep[moves.stay])
        if booked is not None:
            booked = _rows(booked, ~among(booked.ward, settings.cohort.exclude_wards))
    if settings.split_by_sex:
        if "sex" not in stays:
            raise InputError("`split_by_sex` needs the column sex. Name yours under [columns].")
        stays["ward"] = wards.with_sex(stays.ward, stays.sex)
        if moves is not None:
            moves["ward"] = wards.with_sex(moves.ward, stays.sex.take(moves.stay))
        if booked is not None:
            booked["ward"] = wards.with_sex(booked.ward, booked.sex)
    derived = {"ed_hours"}.intersection(settings.ignore) - cohort_columns(settings)
    return stays.drop(columns=list(derived), errors="ignore"), moves, booked


def _filled_at_discharge(stays: Table, settings: Settings, notes: Notes) -> tuple[str, ...]:
    """Only the whole table shows these. In a replay, the stays that were open have been filled in."""
    is_open = stays.discharged.isna().to_numpy()
    withheld = tuple(
        name
        for name in stays.columns.difference([*NOT_FEATURES, "ward", "department"], sort=False)
        if giveaways.blank_while_open(stays[name], is_open)
        or (name not in columns.STAY_COLUMNS and giveaways.marks_open(stays[name], is_open))
    )
    notes.findings += [giveaways.giveaway(name, giveaways.FILLED_AT_DISCHARGE) for name in withheld]
    return withheld


def _sites(whole: Hospital, moves: Table | None, booked: Table | None) -> Iterator[Hospital]:
    """Each site's own copy of its rows, in an order that does not depend on the source's."""
    stays = whole.stays
    site, names = pd.factorize(stays.site, sort=True)
    ties = (
        ["stay_id"]
        if "stay_id" in stays
        else stays.columns.intersection(["patient_id", "age", "sex"]).tolist()
    )
    ties += ["ward"] if moves is None and "stay_id" not in stays else []
    keys = {"site": site, "admitted": stays.admitted}
    if "stay_id" in stays:  # so that 9 comes before 10
        keys["digits"] = stays.stay_id.str.len()
    keys |= {name: stays[name] for name in ties}
    order = (
        pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys])
        .to_numpy()
        .astype(np.int64)
    )
    first = ["row", "admitted", "discharged", "ward", "department"]
    stays = stays[[*first, *stays.columns.drop([*first, "site"])]].take(order)
    bounds = np.searchsorted(site[order], np.arange(len(names) + 1))
    if moves is not None:
        moves = moves.assign(stay=np.argsort(order)[moves.stay]).sort_values("stay", kind="stable")
    for name, low, high in zip(names, bounds, bounds[1:], strict=False):
        own = replace(whole, site=name, stays=_copied(stays, low, high))
        if moves is not None:
            theirs = _copied(moves, *np.searchsorted(moves.stay, [low, high]))
            own = replace(own, moves=theirs.assign(stay=theirs.stay - low))
        if booked is not None:
            theirs = booked.loc[booked.site == name, ["date", "ward", "count", "booked_on"]]
            own = replace(
                own,
                booked=theirs.sort_values(["booked_on", "date", "ward", "count"], ignore_index=True),
            )
        check_limit("wards at one site", (own.stays if own.moves is None else own.moves).ward.nunique())
        yield own


def _copied(table: Table, first: int, stop: int) -> Table:
    """A slice would keep the other sites' patients behind it."""
    return table.take(np.arange(first, stop)).reset_index(drop=True)
