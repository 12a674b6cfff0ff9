"""The rows of the budget suite. Each makes its inputs, and returns the command to measure."""

import json
import os
import signal
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from harness import client, server, synthetic
from harness.budget_inputs import DIM, LONG_TEXT_BYTES, Inputs
from harness.truth import WrongAnswerError
from harness.watch import Child

BUDGET_MIB = 256
_PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Job:
    """The arguments of a command, and what happens while it runs."""

    arguments: Sequence[str | Path]
    beside: Callable[[Child], None] = lambda _: None
    budget_mib: int = BUDGET_MIB


Case = Callable[[Inputs], Job]
CASES: dict[str, Case] = {}


def _case(case: Case) -> Case:
    """Make a function a row. Its docstring describes the usual size."""
    CASES[case.__name__.strip("_").replace("_", "-")] = case
    return case


def _join(given: Inputs, left: Path, right: Path, *flags: str, to: str = ".parquet") -> Job:
    return Job(["join", left, right, *flags, "-o", given.new_path(to)])


@_case
def _import(given: Inputs) -> Job:
    """40,000 rows of 256 dimensions"""
    return Job(["import", given.vectors, given.new_path()])


@_case
def _import_widening(given: Inputs) -> Job:
    """One row group: 30,000 short rows, then 1,200 of 30 KB"""
    return Job(["import", given.widening, given.new_path()])


@_case
def _import_jsonl(given: Inputs) -> Job:
    """The same as JSON Lines"""
    path = given.new_path(".jsonl")
    client.adjoin("export", given.widening, "-o", path, "--quiet")
    return Job(["import", path, given.new_path()])


@_case
def _import_arrow(given: Inputs) -> Job:
    """The same as one batch of an Arrow file"""
    path = given.new_path(".arrow")
    with pa.ipc.new_file(path, given.widening_rows.schema) as writer:
        writer.write_table(given.widening_rows)
    return Job(["import", path, given.new_path()])


@_case
def _append(given: Inputs) -> Job:
    """40,000 rows to as many"""
    return Job(["import", given.vectors, given.copy(given.table), "--mode", "append"])


def _upserting(given: Inputs, table: Path) -> list[str | Path]:
    count = 500_000 * given.scale
    changes = given.save(given.narrow(count, first_id=count // 2), use_dictionary=False)
    return ["import", changes, table, "--mode", "upsert", "--key", "id"]


@_case
def _upsert(given: Inputs) -> Job:
    """500,000 keys into as many, half of them new"""
    return Job(_upserting(given, given.copy(given.keys_table)))


@_case
def _upsert_beside_appends(given: Inputs) -> Job:
    """The same, while rows are appended one by one"""
    table = given.copy(given.keys_table)
    one_row = given.save(given.narrow(1, first_id=-1))

    def append(upsert: Child) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while upsert.returncode is None:
            if time.monotonic() > deadline:
                raise WrongAnswerError(f"the upsert had not landed after {_PATIENCE_SECONDS} s")
            client.adjoin("import", one_row, table, "--mode", "append", "--quiet")

    return Job(_upserting(given, table), append)


@_case
def _delete(given: Inputs) -> Job:
    """A third of 500,000 rows"""
    return Job(["delete", given.copy(given.keys_table), "--where", "id % 3 = 0"])


@_case
def _index(given: Inputs) -> Job:
    """40,000 rows of 256 dimensions"""
    return Job(["index", given.copy(given.table)])


@_case
def _index_small_budget(given: Inputs) -> Job:
    """10,000 rows of 768 dimensions, under 48 MiB"""
    table = given.new_path()
    source = given.save(given.clustered(10_000 * given.scale, 768), use_dictionary=False)
    client.adjoin("import", source, table, "--quiet")
    return Job(["index", table], budget_mib=48)


@_case
def _index_least_budget(given: Inputs) -> Job:
    """The same under 16 MiB"""
    return replace(_index_small_budget(given), budget_mib=16)


def _thinned(given: Inputs, table: Path) -> Path:
    copy = given.copy(table)
    client.adjoin("delete", copy, "--where", "id % 5 = 0", "--quiet")
    return copy


@_case
def _optimize(given: Inputs) -> Job:
    """40,000 indexed rows, a fifth deleted and a tenth added"""
    table = _thinned(given, given.indexed)
    added = given.save(given.clustered(4_000 * given.scale, draw=1), use_dictionary=False)
    client.adjoin("import", added, table, "--mode", "append", "--quiet")
    return Job(["optimize", table])


@_case
def _optimize_wide(given: Inputs) -> Job:
    """20,000 rows of 2 KB, a fifth deleted"""
    return Job(["optimize", _thinned(given, given.wide_table)])


@_case
def _verify(given: Inputs) -> Job:
    """40,000 indexed rows"""
    return Job(["verify", given.indexed])


@_case
def _vacuum(given: Inputs) -> Job:
    """40,000 indexed rows that were overwritten"""
    table = given.copy(given.indexed)
    client.adjoin("import", given.few, table, "--mode", "overwrite", "--quiet")
    return Job(["vacuum", table, "--older-than", "0s"])


@_case
def _export(given: Inputs) -> Job:
    """20,000 rows of 2 KB, as CSV"""
    return Job(["export", given.wide_table, "-o", given.new_path(".csv")])


@_case
def _export_repeated(given: Inputs) -> Job:
    """2,000 copies of 30 KB, which a dictionary stores once"""
    count = 2_000 * given.scale
    copies = pa.DictionaryArray.from_arrays(np.zeros(count, "i4"), given.texts(1, LONG_TEXT_BYTES))
    source = given.save(given.narrow(count, text=copies), store_schema=False)
    return Job(["export", source, "--format", "arrow"])


@_case
def _search(given: Inputs) -> Job:
    """One query, exactly, in a file of 40,000 rows"""
    return Job(["search", given.vectors, "--vector", json.dumps([0.5] * DIM)])


@_case
def _search_queries(given: Inputs) -> Job:
    """100 queries with k = 1,000, selecting 2 KB"""
    queries = given.save(given.narrow(100 * given.scale))
    flags = ["-k", "1000", "--format", "arrow"]
    return Job(["search", given.wide_table, "--queries", queries, *flags])


@_case
def _join_plain(given: Inputs) -> Job:
    """4,000 rows with 40,000 indexed ones"""
    left = given.save(given.clustered(4_000 * given.scale, draw=2), use_dictionary=False)
    return _join(given, left, given.indexed)


@_case
def _join_widening(given: Inputs) -> Job:
    """The left side of import-widening, k = 3"""
    return _join(given, given.widening, given.few, "-k", "3")


@_case
def _join_repeated(given: Inputs) -> Job:
    """2,000 left rows that all find one row of 30 KB"""
    right = given.save(given.narrow(1, text=given.texts(1, LONG_TEXT_BYTES)))
    return _join(given, given.save(given.narrow(2_000 * given.scale)), right, to=".txt")


def _wide_join(given: Inputs, right: Path) -> Job:
    left = given.save(given.narrow(10_000 * given.scale))
    return Job(["join", left, right, "-k", "3", "--format", "arrow"])


@_case
def _join_wide(given: Inputs) -> Job:
    """10,000 rows with a table of 20,000, k = 3, selecting 2 KB"""
    return _wide_join(given, given.wide_table)


@_case
def _join_wide_file(given: Inputs) -> Job:
    """The same with a file that has no page index"""
    return _wide_join(given, given.wide)


@_case
def _join_wide_pages(given: Inputs) -> Job:
    """The same with a file that has one"""
    return _wide_join(given, given.wide_paged)


@_case
def _join_match(given: Inputs) -> Job:
    """1,000 rows with 500,000 distinct keys"""
    count = 1_000 * given.scale
    left = given.narrow(count, key=given.rng.integers(500_000 * given.scale, size=count))
    return _join(given, given.save(left), given.keys, "--match", "key=id")


def _flood(given: Inputs) -> Path:
    """Return rows among which so many are identical that the pairs grow with the scale."""
    copies = round(1_265 * given.scale**0.5)
    vectors = synthetic.normal(given.rng, 2 * copies, 16)
    vectors[:copies] = vectors[0]
    return given.save(given.rows(vectors))


@_case
def _join_unique_pairs(given: Inputs) -> Job:
    """800,000 pairs of identical rows"""
    rows = _flood(given)
    return _join(given, rows, rows, "--unique-pairs", "--min-similarity", "0.99")


@_case
def _join_range(given: Inputs) -> Job:
    """1,600,000 pairs in range"""
    rows = _flood(given)
    return _join(given, rows, rows, "--min-similarity", "0.99")


def _serving(table: Path, route: str, request: object) -> Job:
    """Serve a table for one request."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]

    def ask(child: Child) -> None:
        server.wait_until_ready(port, lambda: child.returncode is None)
        server.post(port, route, request)
        os.kill(child.pid, signal.SIGTERM)

    return Job(["serve", f"{server.TABLE}={table}", "--listen", f"127.0.0.1:{port}"], ask)


@_case
def _serve_first(given: Inputs) -> Job:
    """The first search of 40,000 indexed rows"""
    return _serving(given.indexed, "search", {"vector": [0.5] * DIM})


@_case
def _serve_first_exact(given: Inputs) -> Job:
    """The same without an index"""
    return _serving(given.table, "search", {"vector": [0.5] * DIM})


@_case
def _serve_join(given: Inputs) -> Job:
    """A table of 20,000 rows of 2 KB with itself, k = 1"""
    return _serving(given.wide_table, "join", {"left_table": server.TABLE, "k": 1})
