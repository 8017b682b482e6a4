"""A query on a real PostgreSQL."""

import pytest
import sqlalchemy as sa

from discharge.errors import InputError, RunError
from discharge.extract.readers import sql
from tests.extract.tables import assert_reads_as, hospital, moves_for, read, with_times
from tests.servers import postgres  # noqa: F401

pytestmark = pytest.mark.slow
CLEAN = with_times(hospital(rate=3))


@pytest.fixture(scope="module")
def database(postgres):  # noqa: F811
    url = sa.make_url(postgres.url(postgres.new_database()))
    engine = sa.create_engine(url)
    CLEAN.to_sql("stays", engine, index=False)
    moves_for(CLEAN).to_sql("moves", engine, index=False)
    engine.dispose()
    return url


@pytest.fixture
def address(database, monkeypatch):
    monkeypatch.setenv("DISCHARGE_SOURCE_PASSWORD", database.password)
    return f"postgresql://{database.username}@{database.host}:{database.port}/{database.database}"


def test_a_query_reads_as_the_table_with_the_password_from_the_environment(address, monkeypatch):
    monkeypatch.setattr(sql, "_BATCH", 100)
    assert_reads_as(address, CLEAN, query="SELECT * FROM stays WHERE ward NOT LIKE '%:x%';")
    site = read(address, query="SELECT * FROM stays", moves_query="SELECT * FROM moves").hospitals[0]
    assert len(site.moves) == len(moves_for(CLEAN)) and sorted(site.stays.row) == list(
        range(1, len(CLEAN) + 1)
    )


def test_the_databases_own_types_are_read(address):
    query = """
        SELECT admitted AT TIME ZONE 'Asia/Tokyo' AS admitted, temperature::numeric,
               ARRAY[procedure] AS procedure,
               coalesce(discharged, '9999-12-31') AT TIME ZONE 'Asia/Tokyo' AS discharged, stay_id
        FROM stays"""
    clean = CLEAN[["admitted", "discharged", "stay_id", "procedure", "temperature"]]
    assert_reads_as(address, clean, query=query, timezone="Asia/Tokyo")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (None, "needs `query`"),
        ("SELECT * FROM stay", 'relation "stay" does not exist'),
        ("SELECT * FROM stays WHERE false", "no stays"),
        (
            "SELECT admitted, discharged, ('x' || patient_id)::int FROM stays",
            "InvalidTextRepresentation",
        ),
        ("WITH gone AS (DELETE FROM stays RETURNING *) SELECT * FROM gone", "query failed"),
    ],
)
def test_a_bad_query_is_refused_without_a_patient_and_changes_nothing(address, query, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(address, query=query)
    assert "7000" not in str(refusal.value)
    assert read(address, query="SELECT * FROM stays").rows_read == len(CLEAN)


def test_a_wrong_password_is_refused_and_never_shown(address, monkeypatch):
    monkeypatch.setenv("DISCHARGE_SOURCE_PASSWORD", "wrong-s3cret")
    with pytest.raises(InputError, match="refused the login") as refusal:
        read(address, query="SELECT * FROM stays")
    assert "s3cret" not in str(refusal.value) and refusal.value.__suppress_context__


def test_a_database_that_is_down_is_no_fault_of_the_input(tmp_path):
    # A folder with no server's socket in it.
    with pytest.raises(RunError, match="cannot be reached") as failure:
        read(f"postgresql://analyst:s3cret@/his?host={tmp_path}", query="SELECT 1")
    assert "s3cret" not in str(failure.value)
