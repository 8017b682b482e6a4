"""The most that an extract may hold. Readers check these before they fill memory."""

from discharge.errors import InputError

LIMITS = {
    "rows": 10_000_000,
    "columns": 2_000,
    "bytes when unpacked": 2**31,
    "bytes of workbook when unpacked": 2**30,
    "cells on a sheet": 50_000_000,
    "files": 10_000,
    "sites": 2_000,
    "wards at one site": 1_000,
    "years of dates": 50,
}


def check_limit(what: str, count: float, name: str = "The extract") -> None:
    if count > LIMITS[what]:
        remedy = (
            "Check the column that is read for them, under [columns]."
            if what in ("sites", "wards at one site")
            else "Export less: a few years and the columns that you use are enough."
        )
        raise InputError(f"{name} has more than {LIMITS[what]:,} {what}, which is the limit. {remedy}")
