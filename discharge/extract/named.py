"""The columns that the settings name: those that must be there, and those to leave out."""

from discharge.errors import InputError
from discharge.extract.cohort import cohort_columns
from discharge.extract.columns import NOT_FEATURES, SOURCE_ROW, STAY_COLUMNS, Layout, header_key
from discharge.extract.notes import Notes
from discharge.extract.readers.raw import Raw
from discharge.settings import Settings


def check_named_columns(raw: Raw, layout: Layout, has_moves: bool) -> None:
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


def without_ignored(raw: Raw, settings: Settings, notes: Notes) -> Raw:
    ignored = {header_key(name) for name in settings.ignore}
    known = {header_key(name) for name in (*STAY_COLUMNS, *settings.features, *raw.headers)}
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
