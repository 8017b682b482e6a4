"""Every kind of source gives the same stays."""

import gzip
import sqlite3

import openpyxl
import pandas as pd
import pytest

from discharge.errors import InputError
from discharge.extract.limits import LIMITS
from tests.extract.tables import (
    START,
    assert_reads_as,
    codes,
    cut,
    hospital,
    read,
    said,
    stays,
    with_times,
)

CLEAN = hospital(rate=3)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = TEXT.splitlines()

WRITERS = {
    "stays.csv": lambda table, path: table.to_csv(path, index=False),
    "stays.tsv": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "stays.csv.gz": lambda table, path: table.to_csv(path, index=False),
    "stays.tsv.gz": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "stays.xlsx": lambda table, path: table.to_excel(path, index=False, engine="xlsxwriter"),
    "stays.parquet": lambda table, path: table.to_parquet(path),
}


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "stays.csv"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("table", [CLEAN, with_times(CLEAN)], ids=["dates", "times"])
def test_each_format_reads_as_the_data_frame(tmp_path, name, table):
    WRITERS[name](table, tmp_path / name)
    assert_reads_as(tmp_path / name, table)


def test_the_stays_come_out_typed_with_leading_zeros_kept(tmp_path):
    table = stays(saved(tmp_path, TEXT))
    assert set(table.procedure) == {"0303140046", "0407040250"}
    assert table.age.dtype == float and table.stay_id.dtype == "str"
    assert table.admitted.tolist() == CLEAN.admitted.tolist()
    assert table.temperature.tolist() == CLEAN.temperature.tolist()
    assert table.discharged.isna().sum() == CLEAN.discharged.isna().sum() > 0


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.set_index("stay_id"),
        lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
        lambda table: table.convert_dtypes(),
        lambda table: table.astype(object),
        lambda table: table.astype({"ward": "category", "age": "category", "patient_id": float}),
        lambda table: table.assign(
            admitted=table.admitted.dt.date, discharged=table.discharged.dt.date
        ),
        lambda table: table.assign(admitted=table.admitted.dt.strftime("%Y%m%d").astype(int)),
        lambda table: table.assign(procedure=table.procedure.map(lambda code: [code])),
        lambda table: table.sample(frac=1, random_state=0),
    ],
)
def test_a_data_frame_may_have_any_types_and_order(change):
    assert_reads_as(change(CLEAN), CLEAN)


def test_the_callers_data_frame_is_left_as_it_was():
    table = CLEAN.copy()
    read(table, split_by_sex=True)
    pd.testing.assert_frame_equal(table, CLEAN)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        "sep=;\n" + TEXT.replace(",", ";"),
        'Stays, all wards\n\n"Run on\n2016-06-20"\n' + TEXT,
        "\n".join([HEADER, *LINES[:9], "", ",,,,,,,,,,", *LINES[9:], "", "Total,,412,398,,,,,,,"]),
        TEXT + f"\n({len(LINES)} rows affected)\n",
        "\n".join([HEADER, *LINES[:9], HEADER, *LINES[9:]]),
        "\n".join([HEADER, *(line + "," for line in LINES)]),
        TEXT.replace(",", " , "),
        TEXT.replace(",,", ",NULL,"),
        TEXT.replace(",0303140046", ',="0303140046"'),
        "Encounter ID,MRN,Admission_Date, discharge date ,UNIT,Dept,Admission Type,Age,Gender,"
        "Procedure,Temp\n" + "\n".join(LINES),
    ],
    ids=range(12),
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    path = saved(tmp_path, text)
    assert_reads_as(path, CLEAN)
    assert read(path).set_aside.empty


def test_rows_whose_trailing_blanks_were_trimmed_are_open_stays(tmp_path):
    table = CLEAN[["admitted", "discharged"]]
    assert_reads_as(
        saved(tmp_path, table.to_csv(index=False, lineterminator="\n").replace(",\n", "\n")), table
    )


def test_a_quoted_cell_may_span_lines(tmp_path):
    CLEAN.assign(note="Seen 2016-03-07,\nthen home").to_csv(tmp_path / "stays.csv", index=False)
    assert_reads_as(tmp_path / "stays.csv", CLEAN)


def test_row_numbers_are_those_of_a_spreadsheet(tmp_path):
    lines = ["Title", "", HEADER, *LINES]
    lines[5] = ""
    lines[7] += ",spare,cells"
    lines[9] = lines[9].replace("201", "x", 1).replace("-", "")
    aside = read(saved(tmp_path, "\n".join(lines))).set_aside
    assert aside.row.tolist() == [8, 10]
    assert aside.reason.tolist() == ["more cells than headers", "admission date blank or unreadable"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_a_setting_that_the_error_names(tmp_path, encoding):
    path = saved(tmp_path, TEXT, encoding)
    with pytest.raises(InputError, match="`encoding`"):
        read(path)
    assert_reads_as(path, CLEAN, encoding=encoding)


def test_a_workbook_may_have_a_cover_sheet_title_rows_and_a_sheet_a_period(tmp_path):
    path = tmp_path / "stays.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        pd.DataFrame({"About": ["Stays for the flow meeting"]}).to_excel(book, sheet_name="Cover")
        CLEAN[:200].to_excel(book, sheet_name="Winter", index=False, startrow=3, startcol=1)
        CLEAN[200:].to_excel(book, sheet_name="Spring", index=False)
    assert_reads_as(path, CLEAN)
    assert_reads_as(path, CLEAN[:200], sheet="Winter")
    assert read(path, sheet="Winter").hospitals[0].stays.row.min() == 5
    with pytest.raises(InputError, match="no sheet 'Summer'"):
        read(path, sheet="Summer")


def test_a_folder_or_a_glob_of_monthly_files_reads_as_one_table(tmp_path):
    for at, (month, rows) in enumerate(CLEAN.groupby(CLEAN.admitted.dt.strftime("%b"))):
        name = ["stays.csv", "stays.parquet", "stays.tsv.gz"][at % 3]
        WRITERS[name](rows, tmp_path / f"{month}-{name}")
    (tmp_path / "~$Jan-stays.xlsx").write_text("lock")
    (tmp_path / "notes.docx").write_text("notes")
    assert_reads_as(tmp_path, CLEAN)
    assert_reads_as(str(tmp_path / "*-stays.*"), CLEAN)


def test_a_query_on_sqlite_reads_as_the_table(tmp_path):
    with sqlite3.connect(tmp_path / "his.db") as connection:
        CLEAN.to_sql("stays", connection, index=False)
    connection.close()
    assert_reads_as(f"sqlite:///{tmp_path / 'his.db'}", CLEAN, query="SELECT * FROM stays")
    with pytest.raises(InputError, match="no SQLite file"):
        read(f"sqlite:///{tmp_path / 'other.db'}", query="SELECT 1")
    assert not (tmp_path / "other.db").exists()


def test_the_mapping_is_kept_and_other_columns_are_dropped_unless_named():
    table = CLEAN.rename(columns={"admitted": "In", "ward": "Unit"}).assign(
        Cost=1, Rural="R", Zip="01234"
    )
    extract = read(table, columns={"admitted": "in"}, features=["rural", "Zip"])
    assert extract.columns["admitted"] == "In" and extract.columns["ward"] == "Unit"
    assert extract.unused == ("Cost",)
    assert extract.hospitals[0].stays[["rural", "Zip"]].iloc[0].tolist() == ["R", "01234"]
    assert "no-wards" in codes(read(table, columns={"admitted": "in", "ward": ""}))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"columns": {"ward": "Station"}}, "'Station', which the extract does not have"),
        ({"columns": {"Admission": "admitted"}}, 'ours = "theirs"'),
        ({"features": ["insurance"]}, "'insurance', which the extract does not have"),
        ({"features": ["discharged"]}, "cannot be a feature"),
        ({"ignore": ["admitted"]}, "cannot be left out"),
    ],
)
def test_settings_that_do_not_fit_the_table_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        read(CLEAN, **given)


def test_ignore_drops_a_column_and_warns_of_a_name_that_is_none():
    extract = read(CLEAN, ignore=["Procedure", "diagnsis"])
    assert "procedure" not in extract.hospitals[0].stays
    assert "'diagnsis'" in said(extract, "ignore-unmatched")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (HEADER, "no stays|no rows"),
        (HEADER + "\n", "no stays|no rows"),
        ("\n".join(LINES), "no header row"),
        (TEXT.replace("discharged", "gone"), "no column for discharged. Its headers are: stay_id"),
        (TEXT.replace("department", "ward"), "2 columns headed 'ward'"),
        (TEXT.replace(",ICU", ',"ICU', 1), "A quote that opens in row"),
        (TEXT.replace(",36.", ',"36.', 2), "A quote that opens in row"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_is_refused_without_showing_a_patient(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(saved(tmp_path, text))
    assert "7000" not in str(refusal.value)


@pytest.mark.parametrize("name", ["stays.csv.gz", "stays.xlsx", "stays.parquet"])
def test_a_file_that_was_cut_short_is_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](CLEAN, path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"cannot be (read|opened)"):
        read(path)


def test_a_source_that_is_not_there_is_refused_without_its_password(tmp_path):
    with pytest.raises(InputError, match="holds no CSV"):
        read(tmp_path)
    with pytest.raises(InputError, match="not found") as refusal:
        read("postgresql:/analyst:hunter2@localhost/his")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        *(("rows", name) for name in WRITERS),
        *(("columns", name) for name in ("stays.csv", "stays.xlsx", "stays.parquet")),
        ("bytes when unpacked", "stays.csv"),
        ("bytes when unpacked", "stays.parquet"),
        ("bytes of workbook when unpacked", "stays.xlsx"),
        ("wards at one site", "stays.csv"),
    ],
)
def test_an_extract_past_a_limit_is_refused(tmp_path, monkeypatch, limit, name):
    WRITERS[name](cut(CLEAN, START), tmp_path / name)
    monkeypatch.setitem(LIMITS, limit, 2)
    with pytest.raises(InputError, match=f"more than 2 {limit}"):
        read(tmp_path / name)


def test_a_small_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "stays.csv.gz"
    path.write_bytes(gzip.compress(b"admitted,discharged\n" + b"0" * 5_000_000))
    monkeypatch.setitem(LIMITS, "bytes when unpacked", 1_000_000)
    with pytest.raises(InputError, match="bytes when unpacked"):
        read(path)


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused_before_the_grid_is_built(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["admitted", "discharged"])
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "stays.xlsx")
    with pytest.raises(InputError, match="cells on a sheet"):
        read(tmp_path / "stays.xlsx")


def test_a_span_of_dates_past_the_limit_is_refused():
    admitted = pd.date_range("1950-01-01", "2015-01-01", freq="30D")
    with pytest.raises(InputError, match="50 years"):
        read(pd.DataFrame({"admitted": admitted, "discharged": admitted}))
