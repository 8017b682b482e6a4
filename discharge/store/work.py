"""Finished work by key: a few small tables each, as a zip of Arrow files."""

import io
from collections.abc import Collection, Mapping
from datetime import timedelta
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
import pyarrow as pa

from discharge.store.database import Store
from discharge.store.provenance import now
from discharge.store.schema import work

KEPT_FOR = timedelta(weeks=26)
_KEYS_AT_ONCE = 900


def fetch(store: Store, keys: Collection[str]) -> dict[str, dict[str, pd.DataFrame]]:
    """The tables of those keys that are stored. Old work, which can be done again, is cleared first."""
    wanted, rows = list(keys), []
    with store.transaction() as connection:
        connection.execute(work.delete().where(work.c.kept_at < now() - KEPT_FOR))
        for start in range(0, len(wanted), _KEYS_AT_ONCE):
            chosen = work.c.key.in_(wanted[start : start + _KEYS_AT_ONCE])
            rows += list(connection.execute(work.select().where(chosen)))
    return {row.key: _unpack(row.tables) for row in rows}


def keep(store: Store, finished: Mapping[str, Mapping[str, pd.DataFrame]]) -> None:
    rows = [{"key": key, "kept_at": now(), "tables": _pack(tables)} for key, tables in finished.items()]
    with store.transaction() as connection:
        # Another run may have done the same work meanwhile.
        connection.execute(work.delete().where(work.c.key.in_(list(finished))))
        connection.execute(work.insert(), rows)


def _pack(tables: Mapping[str, pd.DataFrame]) -> bytes:
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, table in tables.items():
            arrow, stream = pa.Table.from_pandas(table, nthreads=1), io.BytesIO()
            with pa.ipc.new_stream(stream, arrow.schema) as writer:
                writer.write_table(arrow)
            archive.writestr(name, stream.getvalue())
    return packed.getvalue()


def _unpack(packed: bytes) -> dict[str, pd.DataFrame]:
    with ZipFile(io.BytesIO(packed)) as archive:
        return {
            name: pa.ipc.open_stream(archive.read(name)).read_pandas(use_threads=False)
            for name in archive.namelist()
        }
