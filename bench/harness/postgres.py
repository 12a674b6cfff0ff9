"""A private PostgreSQL server with pgvector, reached through a Unix socket in its own folder."""

import os
import pwd
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.workspace import ROOT, log, staged

_PACKAGES = ("postgresql=18.6", "pgvector=0.8.1")
VERSION = ", ".join(_PACKAGES).replace("=", " ").replace("postgresql", "PostgreSQL")
_USER = "bench"

# PostgreSQL does not run as root, and the user that stands in cannot enter root's home.
_STAND_IN = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
FOLDER = Path("/var/tmp/adjoin-bench-postgres") if _STAND_IN else ROOT / "postgres"
_BIN = FOLDER / "programs/bin"
_SETTINGS = {
    "listen_addresses": "''",
    "max_connections": "120",
    "shared_buffers": "8GB",
    "maintenance_work_mem": "4GB",
    "work_mem": "64MB",
    "random_page_cost": "1",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",  # the clients keep every core busy
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "autovacuum": "off",
}


@dataclass(frozen=True)
class Postgres:
    """A running server."""

    connection: str

    def sql(self, *statements: str, stdin: Iterable[bytes] = ()) -> str:
        """Run statements as one transaction, and return what they print."""
        command = [str(_BIN / "psql"), self.connection, "-XqAt1", "-v", "ON_ERROR_STOP=1"]
        command += [f"--command={statement}" for statement in statements]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as psql:
            assert psql.stdin
            psql.stdin.writelines(stdin)
            output, _ = psql.communicate()
        if psql.returncode:
            raise subprocess.CalledProcessError(psql.returncode, command)
        return output.decode().strip()


@contextmanager
def serve(name: str) -> Iterator[Postgres]:
    """Run the database of this name, which is kept between runs."""
    for variable in [variable for variable in os.environ if variable.startswith("PG")]:
        del os.environ[variable]
    _install()
    data = FOLDER / name
    owner: dict[str, Any] = {"cwd": FOLDER}
    if _STAND_IN:
        owner |= {"user": _STAND_IN.pw_uid, "group": _STAND_IN.pw_gid, "extra_groups": []}
    if not data.exists():
        with staged(data) as scratch:
            scratch.mkdir(0o700)
            if _STAND_IN:
                os.chown(scratch, _STAND_IN.pw_uid, _STAND_IN.pw_gid)
            flags = ["-U", _USER, "--auth=trust", "--no-locale", "--no-data-checksums"]
            initdb = [str(_BIN / "initdb"), *flags, str(scratch)]
            subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **owner)
    options = " ".join(f"-c {key}={value}" for key, value in _SETTINGS.items())
    control = [str(_BIN / "pg_ctl"), "--silent", "--timeout=600", "-D", str(data)]
    start = [*control, "-l", f"{data}/log", "-o", f"{options} -k {data}", "start"]
    subprocess.run(start, check=True, **owner)
    try:
        yield Postgres(f"host={data} port=5432 user={_USER} dbname=postgres")
    finally:
        subprocess.run([*control, "stop"], check=True, **owner)


def _install() -> None:
    FOLDER.mkdir(0o755, parents=True, exist_ok=True)
    if FOLDER.lstat().st_uid != os.geteuid():
        raise SystemExit(f"bench/run: {FOLDER} belongs to another user")
    if not (_BIN / "postgres").exists():  # not staged: the programs hold their own path
        log("downloading PostgreSQL")
        create = ["micromamba", "create", "--yes", "--quiet", "-p", str(_BIN.parent)]
        subprocess.run(
            [*create, "--override-channels", "-c", "conda-forge", *_PACKAGES], check=True
        )
