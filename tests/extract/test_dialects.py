"""Tables written in random dialects read back equal."""

import csv
import gzip
import io
import unicodedata

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.extract.tables import read

DAYS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%Y", "%Y%m%d", "%B %d, %Y"]
CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %H:%M:%S-03:00"]
WARDS = ["Médecine", "Ward 7, east", 'The "Annex"', "A;B", "=1+1", "外科"]
HEADERS = [
    ["admitted", "discharged", "ward", "temperature", "procedure"],
    ["Admission_Date", " discharge date ", "UNIT", "Temp", "Procedure Code"],
    ["ADMITTIME", "DISCHTIME", "Ward Name", "Température", "procedure"],
]

rows = st.tuples(
    st.integers(0, 20 * 1440),
    st.none() | st.integers(0, 9 * 1440),
    st.sampled_from(WARDS),
    st.none() | st.integers(340, 420),
    st.from_regex(r"0[0-9]{3}", fullmatch=True),
)
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
    }
)
styles = st.fixed_dictionaries(
    {
        "time": st.tuples(st.sampled_from(DAYS), st.sampled_from(CLOCKS)).map("".join),
        "blank": st.sampled_from(["", "NULL", "NA", "n/a", " "]),
        "decimal": st.sampled_from(".,"),
        "headers": st.sampled_from(HEADERS),
        "form": st.sampled_from(["NFC", "NFD"]),
        "pad": st.sampled_from(["", " ", "\xa0"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "above": st.lists(
            st.sampled_from([[], ["Stays by ward"], ["Run on", "2016-04-01"]]), max_size=3
        ),
        "below": st.sampled_from([[], [[]], [["Total", "12"]], [[], ["Confidential"]]]),
        "gzip": st.booleans(),
    }
)


def table_of(drawn, timed):
    # The first stay's dates settle the order of day and month.
    table = pd.DataFrame([(13 * 1440, 1440, WARDS[0], 375, "0001"), *drawn], columns=HEADERS[0])
    table["admitted"] = pd.Timestamp("2016-03-01") + pd.to_timedelta(table.admitted, unit="min")
    table["discharged"] = table.admitted + pd.to_timedelta(table.discharged, unit="min")
    table["temperature"] /= 10
    for name in ("admitted", "discharged"):
        table[name] = table[name].dt.floor("min" if timed else "D").dt.as_unit("us")
    return table


def written(table, dialect, style):
    cells = table.assign(
        admitted=table.admitted.dt.strftime(style["time"]),
        discharged=table.discharged.dt.strftime(style["time"]),
        ward=style["pad"] + table.ward + style["pad"],
        temperature=table.temperature.astype("str").str.replace(".", style["decimal"]),
    ).fillna(style["blank"])
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(
        [*style["above"], style["headers"], *cells.values, *style["below"]]
    )
    return unicodedata.normalize(style["form"], text.getvalue()).encode(style["encoding"])


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(rows, max_size=12), dialects, styles)
def test_a_table_in_any_dialect_reads_back_equal(tmp_path_factory, drawn, dialect, style):
    table = table_of(drawn, timed=":" in style["time"])
    path = tmp_path_factory.mktemp("dialect") / ("stays.csv.gz" if style["gzip"] else "stays.csv")
    content = written(table, dialect, style)
    path.write_bytes(gzip.compress(content) if style["gzip"] else content)
    extract = read(path, encoding=style["encoding"].removesuffix("-sig"), extracted_at="2016-04-01")
    stays = extract.hospitals[0].stays.sort_values("row", ignore_index=True)
    pd.testing.assert_frame_equal(stays[HEADERS[0]], table)
    assert stays.row[0] == len(style["above"]) + 2
    assert extract.set_aside.empty
