"""DuckDB, SQLite and a PostgreSQL server, each with a table that was loaded the usual way."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import psycopg
from psycopg.sql import SQL, Identifier

POSTGRES_TYPES = {"b": "boolean", "i": "bigint", "f": "double precision", "M": "timestamp"}
INITDB = shutil.which("initdb") or max(
    Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
)


@contextmanager
def postgres_server():
    """A connection to a new server, which listens only on a socket in its own folder."""
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(INITDB).with_name(program), "--pgdata", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "--username=test", "--auth=trust", "--no-sync", "-EUTF8", "--no-locale")
        options = f"-c listen_addresses= -c unix_socket_directories={folder} -c fsync=off"
        call("pg_ctl", "start", "--log", "log", "--options", options)
        try:
            with psycopg.connect(host=folder, user="test", dbname="postgres") as connection:
                connection.autocommit = True
                yield connection
        finally:
            call("pg_ctl", "stop", "--mode", "immediate")


@contextmanager
def in_sqlite(frame):
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql("data", connection, index=False)
        yield connection


@contextmanager
def in_duckdb(frame):
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        frame.to_csv(path := f"{folder}/data.csv", index=False)
        connection.execute("CREATE TABLE data AS FROM read_csv(?, header = true)", [path])
        yield connection


@contextmanager
def in_postgres(server, frame, **types):
    """`types` are those of the columns whose type is not the one that pandas would choose."""
    types = {name: POSTGRES_TYPES.get(frame[name].dtype.kind, "text") for name in frame} | types
    columns = SQL(", ").join(Identifier(name) + SQL(f" {kind}") for name, kind in types.items())
    with server.transaction(force_rollback=True):
        server.execute(SQL("CREATE TABLE data ({})").format(columns))
        with server.cursor().copy("COPY data FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.to_csv(index=False, header=False))
        yield server


def result_of(connection, query):
    cursor = connection.execute(query)
    return pd.DataFrame(cursor.fetchall(), columns=[each[0] for each in cursor.description])
