"""Private database engines. Each lives in a temporary folder, and none can be reached from outside.

Every function is a context manager that gives a DB-API connection, or a SparkSession.
"""

import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

_START_SECONDS = 180


class MissingProgramError(Exception):
    pass


def _program(name):
    # Debian keeps the servers off an ordinary user's PATH.
    folders = [os.environ["PATH"], "/usr/sbin", *glob.glob("/usr/lib/postgresql/*/bin")]
    if path := shutil.which(name, path=os.pathsep.join(folders)):
        return path
    raise MissingProgramError(f"needs the program {name}")


@contextmanager
def _folder_of(account):
    """A folder, and the options that run a program in it. The servers refuse to run as root."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:
            shutil.chown(folder, account, account)
            options |= {"user": account, "group": account, "extra_groups": []}
        yield folder, options


@contextmanager
def _serve(setup, command, options, connect, not_ready):
    done = subprocess.run(setup, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{setup[0]} failed:\n{done.stdout}{done.stderr}")
    log = Path(options["cwd"]) / "log"
    with (
        log.open("w") as out,
        subprocess.Popen(command, stdout=out, stderr=out, **options) as server,
    ):
        try:
            connection, deadline = None, time.monotonic() + _START_SECONDS
            while connection is None:
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.1)
                with suppress(not_ready):
                    connection = connect()
            with closing(connection):
                yield connection
        finally:
            server.terminate()


def sqlite():
    return closing(sqlite3.connect(":memory:", isolation_level=None))


def duckdb(threads=1):
    import duckdb

    return closing(duckdb.connect(config={"threads": threads}))


@contextmanager
def postgresql():
    import psycopg

    initdb, postgres = _program("initdb"), _program("postgres")
    with _folder_of("postgres") as (folder, options):
        setup = [initdb, "-D", "data", "-A", "trust", "-U", "postgres", "-E", "UTF8"]
        setup += ["--locale=C", "--no-sync"]
        command = [postgres, "-D", "data", "-k", folder, "-c", "listen_addresses=", "-F"]

        def connect():
            return psycopg.connect(host=folder, user="postgres", autocommit=True)

        with _serve(setup, command, options, connect, psycopg.OperationalError) as connection:
            yield connection


@contextmanager
def mysql():
    import pymysql

    install, mariadbd = _program("mariadb-install-db"), _program("mariadbd")
    with _folder_of("mysql") as (folder, options):
        common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        common += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        setup = [install, *common, "--auth-root-authentication-method=normal"]
        socket = f"{folder}/socket"
        command = [mariadbd, *common, "--skip-networking", f"--socket={socket}"]
        command += ["--character-set-server=utf8mb4", "--default-time-zone=+00:00"]

        def connect():
            if not Path(socket).exists():  # PyMySQL would leave its own socket open
                return None
            return pymysql.connect(unix_socket=socket, user="root", autocommit=True)

        with _serve(setup, command, options, connect, pymysql.OperationalError) as connection:
            connection.query("CREATE DATABASE work")
            connection.select_db("work")
            yield connection


@contextmanager
def clickhouse():
    from chdb import dbapi

    with tempfile.TemporaryDirectory() as folder, closing(dbapi.connect(path=folder)) as connection:
        connection.cursor().execute("SET session_timezone = 'UTC'")
        yield connection


@contextmanager
def spark():
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    _program("java")
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "spark.master": "local[1]",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.local.dir": folder,
            "spark.sql.warehouse.dir": f"{folder}/warehouse",
            "spark.sql.shuffle.partitions": "1",
            # Short queries end before the optimising compiler would pay for itself.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        }
        session = SparkSession.builder.config(map=settings).getOrCreate()
        gateway = SparkContext._gateway
        try:
            yield session
        finally:
            session.stop()
            gateway.shutdown()
            gateway.proc.communicate()  # the JVM ends when its input does
