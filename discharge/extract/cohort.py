"""The cohort filter. It looks only at what was known at admission."""

from collections.abc import Sequence

import pandas as pd

from discharge.errors import InputError
from discharge.extract.notes import Notes
from discharge.extract.rows import admission_types
from discharge.extract.values import among, key, per_value
from discharge.settings import Settings

_FROM_ED = r"emergency (room|dep)|^(ed|er|a&e|emergency)$"


def cohort_columns(settings: Settings) -> set[str]:
    """The columns that the filter and the split by sex read, even where `ignore` names them."""
    cohort = settings.cohort
    needs = {
        "age": cohort.min_age is not None or cohort.max_age is not None,
        "admission_type": cohort.admission_types,
        "service": cohort.exclude_services,
        "ed_hours": cohort.through_ed,
        "admission_source": cohort.through_ed,
        "sex": settings.split_by_sex,
    }
    return {name for name, needed in needs.items() if needed}


def in_cohort(
    stays: pd.DataFrame, first_ward: pd.Series, settings: Settings, notes: Notes
) -> pd.Series:
    cohort, keep = settings.cohort, pd.Series(True, stays.index)

    def column(name: str) -> pd.Series:
        if name not in stays:
            raise InputError(f"[cohort] needs the column {name}. Name yours under [columns].")
        return stays[name]

    def listed(values: pd.Series, names: Sequence[str], setting: str) -> pd.Series:
        seen = {key(value) for value in values.dropna().unique()}
        if unseen := [name for name in names if key(name) not in seen]:
            message = f"No stay has {', '.join(map(repr, unseen))}, which cohort.{setting} lists."
            (notes.warn if setting == "admission_types" else notes.note)(
                "cohort-unmatched", message, "Check the spelling."
            )
        return among(values, names)

    if cohort.min_age is not None:
        keep &= column("age") >= cohort.min_age
    if cohort.max_age is not None:
        keep &= column("age") <= cohort.max_age
    if cohort.admission_types:
        wanted = admission_types(pd.Series(cohort.admission_types, dtype="str"), settings)
        keep &= listed(column("admission_type"), wanted.tolist(), "admission_types")
    if cohort.exclude_services:
        keep &= ~listed(column("service"), cohort.exclude_services, "exclude_services")
    if cohort.exclude_wards:
        keep &= ~listed(first_ward, cohort.exclude_wards, "exclude_wards")
    if cohort.through_ed and "ed_hours" in stays:
        keep &= stays.ed_hours.notna()
    elif cohort.through_ed:
        keep &= per_value(
            column("admission_source"), lambda each: each.str.contains(_FROM_ED, case=False)
        )
    if not keep.any():
        raise InputError(
            "[cohort] leaves no stay. Check its values against what `discharge check` reads without it."
        )
    notes.note("cohort", f"The cohort keeps {keep.sum():,} of {len(keep):,} stays.")
    return keep
