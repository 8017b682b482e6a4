"""Dates, times and numbers as people write them."""

import pandas as pd
import pytest

from discharge.errors import InputError
from discharge.extract import values
from discharge.extract.dates import read_times
from tests.extract.tables import assert_reads_as, hospital, read, settings, stays, with_times


def times(*cells, **given):
    table = pd.DataFrame({"admitted": pd.Series(cells), "row": range(2, len(cells) + 2)})
    return read_times(table, "admitted", settings(**given))[0].astype("str").tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ("2016-03-07", "2016-03-25"),
        ("07/03/2016", "25/03/2016"),
        ("3/7/2016", "3/25/2016"),
        ("7.3.16", "25.3.16"),
        ("7-Mar-2016", "25-MAR-16"),
        ("07MAR2016", "Friday, 25th March 2016"),
        ("Mar 7, 2016", "March 25, 2016"),
        ("20160307", "20160325"),
        ("07032016", "25032016"),
        ("42436", "42454"),
        ("2016/3/7", " 2016.03.25 "),
        ("2016-03-07T00:00:00Z", "2016-03-25T00:00:00.000+00:00"),
        ("2016-03-07", "25/03/2016"),
    ],
)
def test_a_date_is_read_however_it_is_written(cells):
    assert times(*cells, timezone="America/Sao_Paulo") == ["2016-03-07", "2016-03-25"]


@pytest.mark.parametrize(
    "cell",
    [
        "2016-03-25 14:30",
        "2016-03-25T14:30:00.250",
        "25/03/2016 14:30:00",
        "3/25/2016 2:30 PM",
        "25.3.16 14.30",
        "25MAR2016:14:30:00",
        "201603251430",
        "20160325T143000",
        "2016-03-25 14:30:00-03",
        "2016-03-25T14:30:00+0530",
    ],
)
def test_a_time_is_read_however_it_is_written(cell):
    assert times(cell) == ["2016-03-25 14:30:00"]


def test_midnight_and_noon_on_the_twelve_hour_clock_and_excels_fractions():
    assert times("3/25/2016 12:05 AM", "3/25/2016 12:05 pm", "42454.25", "42454,999988426") == [
        *("2016-03-25 00:05:00", "2016-03-25 12:05:00", "2016-03-25 06:00:00", "2016-03-25 23:59:59")
    ]


def test_an_ambiguous_column_is_refused_until_its_order_is_set():
    with pytest.raises(InputError, match=r"ambiguous.*rows 2, 3.*date_order"):
        times("07/03/2016", "08/03/2016")
    assert times("07/03/2016", date_order="dmy") == ["2016-03-07"]
    assert times("07/03/2016", date_order="mdy") == ["2016-07-03"]


def test_a_two_digit_year_in_front_is_not_taken_for_the_day():
    days = pd.date_range("2016-03-01", "2016-04-30")
    with pytest.raises(InputError, match="two-digit year"):
        times(*days.strftime("%y-%m-%d"))
    assert times(*days.strftime("%y-%m-%d"), date_order="ymd") == days.astype("str").tolist()


@pytest.mark.parametrize("given", [{}, {"date_order": "dmy"}])
def test_a_mixed_column_is_refused_with_a_row_of_each_order(given):
    with pytest.raises(
        InputError, match="mixed day and month order: day first in row 3, month first in row 4"
    ):
        times("07/03/2016", "25/03/2016", "03/26/2016", **given)


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    days = pd.date_range("2016-01-01", "2016-04-30")
    with pytest.raises(InputError, match="spreadsheet converted"):
        times(*(day.strftime("%Y-%d-%m" if day.day <= 12 else "%d/%m/%Y") for day in days))


def test_one_slip_among_thousands_is_set_aside_and_does_not_make_the_column_mixed():
    table = hospital().assign(admitted=lambda table: table.admitted.dt.strftime("%d/%m/%Y"))
    table.loc[100, "admitted"] = "01/25/2016"
    assert read(table).set_aside.row.tolist() == [101]


@pytest.mark.parametrize("zone", ["Europe/Madrid", "America/New_York", "America/Sao_Paulo"])
def test_the_hospitals_midnight_decides_the_day_across_a_clock_change(zone):
    local = with_times(hospital(rate=3))
    both = ["admitted", "discharged"]
    zoned = {
        c: local[c].dt.tz_localize(zone, ambiguous=True, nonexistent="shift_forward") for c in both
    }
    clean = local.assign(**{c: zoned[c].dt.tz_localize(None) for c in both})
    utc = local.assign(**{c: zoned[c].dt.tz_convert("UTC") for c in both})
    assert (utc.admitted.dt.date != clean.admitted.dt.date).any() or zone != "Europe/Madrid"
    assert_reads_as(utc, clean, timezone=zone)
    assert_reads_as(utc.astype(dict.fromkeys(both, "str")), clean, timezone=zone)
    assert_reads_as(local.assign(**zoned).astype(dict.fromkeys(both, "str")), clean)
    bare = utc.assign(**{c: utc[c].dt.tz_localize(None) for c in both})
    assert_reads_as(bare, clean, timezone=zone, source_timezone="UTC")
    with pytest.raises(InputError, match=r"in UTC.*timezone"):
        read(utc)


def test_a_stay_within_the_hour_that_repeats_is_not_a_discharge_before_admission():
    table = pd.DataFrame(
        {"admitted": ["2016-10-30T02:40+02:00"], "discharged": ["2016-10-30T02:10+01:00"]}
    )
    assert stays(table).discharged.tolist() == [pd.Timestamp("2016-10-30 02:40")]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["37,5", "38"], [37.5, 38]),
        (["1.234,5", "2"], [1234.5, 2]),
        (["1,234.5", "2"], [1234.5, 2]),
        (["1 234,5", "0,125"], [1234.5, 0.125]),
        (["37.5", "38,5"], [37.5, 38.5]),
        ([">89", "90+", "\u22121", "TRUE", "\uff13\uff17"], [89, 90, -1, 1, 37]),
    ],
)
def test_the_decimal_mark_is_settled_for_the_column(cells, expected):
    assert values.numbers(pd.Series(cells), "x", None).tolist() == expected


def test_commas_that_could_mark_thousands_are_refused_until_decimal_is_set():
    cells = pd.Series(["1,234", "12"])
    with pytest.raises(InputError, match="decimal"):
        values.numbers(cells, "x", None)
    assert values.numbers(cells, "x", ".").tolist() == [1234, 12]
    assert values.numbers(cells, "x", ",").tolist() == [1.234, 12]


def test_several_codes_are_joined_by_semicolons_in_their_own_order():
    cells = pd.Series(["j44.1, I10", "J44.1|I10|", "J44.1 I10", " J44.1 ; I10", "heart failure"])
    assert values.codes(cells).tolist() == ["J44.1;I10"] * 4 + ["HEART FAILURE"]


def test_hours_in_the_emergency_department_come_from_the_arrival():
    table = with_times(hospital(rate=3))
    table["ed_arrival"] = (table.admitted - pd.Timedelta(minutes=270)).where(table.index > 0)
    read_back = stays(table.sort_values("admitted"))
    assert read_back.ed_hours.value_counts(dropna=False).tolist() == [len(table) - 1, 1]
    assert read_back.ed_hours.max() == 4.5 and "ed_arrival" not in read_back
