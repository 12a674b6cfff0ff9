"""New processes on a distant S3 and on local disk: first queries, read planning and prewarm."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import lance
import numpy as np

from harness import (
    client,
    cold_tables,
    data,
    lance_first,
    lance_index,
    new_process,
    object_store,
    report,
)
from harness.new_process import ADJOIN, LANCE, Cost, Run, median
from harness.object_store import S3
from harness.timing import K
from harness.truth import WrongAnswerError
from harness.workspace import log

_PROBES, _REFINE = 20, 10
_FIRST_RUNS, _DISK_RUNS, _S3_RUNS, _PREWARM_RUNS = 9, 121, 21, 3
_REPEATS = 5
_RECALL_QUERIES = 500
_PLANS: dict[str, dict[str, int]] = {"Planned": {}, "One a partition": {"bytes": 1}}


def run() -> None:
    """Measure, print, and rewrite the docs."""
    client.compile_programs()
    words = data.load("words")
    os.environ["LANCE_CPU_THREADS"] = str(os.cpu_count())  # by default it leaves cores aside
    with object_store.serve(cold_tables.FOLDER / "minio") as s3:
        tables = {bits: cold_tables.for_adjoin(words, bits, s3) for bits in (1, 5)}
        partitions = client.info(tables[1].path)["indexes"][0]["partitions"]
        peer = cold_tables.for_lance(words, partitions, s3)
        parts = [
            _first_query(tables[1], peer, partitions, s3),
            _planning(tables, s3),
            _prewarm(tables[1], partitions, s3),
        ]
    report.publish("cold", "\n\n".join(parts), f"{lance_index.VERSION}; MinIO {object_store.MINIO}")


def _in_turn(
    starts: Mapping[str, Callable[..., Run]], queries: Sequence[list[float]]
) -> dict[str, list[Run]]:
    """Give each query to a new process of each kind, changing which goes first."""
    runs: dict[str, list[Run]] = {name: [] for name in starts}
    for turn, query in enumerate(queries):
        for name in reversed(list(starts)) if turn % 2 else starts:
            runs[name].append(starts[name](query=query))
    return runs


def _recall(table: client.Table, options: Mapping[str, Any], runs: Sequence[Run]) -> float:
    """Score many queries in a warm process, which must agree with the few that were timed."""
    with client.start_driver() as driver:  # it ends here: files that it maps would stay cached
        found = driver.at(table, os.cpu_count() or 1, **options)(_RECALL_QUERIES).ids
    _check(runs, found.tolist())
    return table.data.recall(found)


def _check(runs: Sequence[Run], expected: Sequence[Sequence[int]]) -> None:
    for number, (timed, ids) in enumerate(zip(runs, expected, strict=False)):
        if sorted(timed.ids) != sorted(ids):
            raise WrongAnswerError(f"query {number} has another answer in a new process")


def _cells(cost: Cost) -> list[str]:
    return [f"{cost.ms:,.0f}", f"{cost.requests:,.0f}", f"{cost.rounds:,.0f}", f"{cost.mib:.1f}"]


def _first_query(table: client.Table, peer: Path, partitions: int, s3: S3) -> str:
    log("cold: first queries")
    words = table.data
    default = {"k": K, "metric": words.metric, "select": ["id"]}
    fixed = {**default, "nprobes": _PROBES, "refine": _REFINE}
    start = partial(new_process.run, s3=s3, searches=2)
    starts = {
        "Adjoin": partial(start, ADJOIN, table.path, options=fixed),
        "Lance": partial(start, LANCE, peer, options=fixed),
        "Adjoin, default recall": partial(start, ADJOIN, table.path, options=default),
    }
    runs = _in_turn(starts, words.queries[:_FIRST_RUNS].tolist())
    dataset = lance.dataset(peer)
    queries = lance_first.padded(words.queries[:_RECALL_QUERIES])
    found = [lance_first.search(dataset, query, fixed) for query in queries]
    _check(runs["Lance"], found)
    recalls = {
        "Adjoin": _recall(table, fixed, runs["Adjoin"]),
        "Lance": words.recall(np.array(found)),
        "Adjoin, default recall": _recall(table, default, runs["Adjoin, default recall"]),
    }
    first = {name: median([r.cost(0, 1) for r in runs[name]]) for name in runs}
    lines = []
    for name, recall in recalls.items():
        again = median([r.cost(2) for r in runs[name]])
        repeat = [f"{again.ms:,.1f}", f"{again.requests:,.0f}"]
        lines.append([name, *_cells(first[name]), *repeat, f"{recall:.3f}"])
    header = ["First query on S3", "ms", "Requests", "Rounds", "MiB"]
    ours, theirs = first["Adjoin"], first["Lance"]
    most = max(r.cost(0, 1).rounds for r in runs["Adjoin"])
    return (
        report.table([*header, "Repeat, ms", "Repeat, requests", "Recall@10"], lines)
        + f"\n\nAdjoin answers **{report.ratio(theirs.ms / ours.ms)}** as soon as Lance, with"
        f" **{ours.requests / theirs.requests:.0%}** of its requests, in at most **{most}** rounds."
        f"\nBoth have {partitions:,} partitions (Adjoin: `rq`, 1 bit; Lance:"
        f" {cold_tables.LANCE_INDEX}),\nprobe {_PROBES}, refine {K * _REFINE} candidates and return"
        f" one column of {K} rows.\nTimes run from opening the table to the answer, without the"
        f" process's start or imports. Figures are medians of {_FIRST_RUNS} interleaved\nprocesses,"
        f" each with another query; recall is over {_RECALL_QUERIES} queries."
    )


def _planning(tables: Mapping[int, client.Table], s3: S3) -> str:
    stores = {"Disk": (None, _DISK_RUNS), "S3": (s3, _S3_RUNS)}
    lines = []
    for (place, (store, count)), bits, probes in product(stores.items(), tables, (20, 80)):
        log(f"cold: read planning on {place}, {bits}-bit codes, {probes} probes")
        table = tables[bits]
        options = {"k": 100, "nprobes": probes, "refine": 0, "select": []}
        start = partial(
            new_process.run, ADJOIN, table.path, store, options=options, searches=1 + _REPEATS
        )
        starts = {name: partial(start, limits=limits) for name, limits in _PLANS.items()}
        planned, apart = _in_turn(starts, table.data.queries[:count].tolist()).values()
        _check(apart, [r.ids for r in planned])
        a, b = (median([r.cost(1) for r in runs]) for runs in (planned, apart))
        warm = [
            median([r.cost(2 + i) for r in runs for i in range(_REPEATS)]).ms
            for runs in (planned, apart)
        ]
        lines.append(
            [
                *(place, str(bits), str(probes)),
                f"{a.ms:.1f} / {b.ms:.1f}",
                f"**{report.ratio(a.ms / b.ms)}**",
                f"{warm[0]:.2f} / {warm[1]:.2f}",
                f"{a.requests:.0f} / {b.requests:.0f}",
                f"{a.mib:.1f} / {b.mib:.1f}",
                f"{_recall(table, options, planned):.3f}",
            ]
        )
    header = ["Store", "Bits", "Probes", "Cold, ms", "Ratio of cold times", "Warm, ms", "Requests"]
    return (
        report.table([*header, "MiB", "Recall@100"], lines)
        + "\n\nEach pair is planned reads / one read a partition (`--max-read 1`), which give the"
        " same rows. Cold is the first search of a newly\nopened table, with k = 100, no refinement"
        " and no columns; on disk, its files were first dropped from the page cache.\nFigures are"
        f" medians of {_DISK_RUNS} interleaved processes on disk and {_S3_RUNS} on S3."
    )


def _prewarm(table: client.Table, partitions: int, s3: S3) -> str:
    log("cold: prewarm")
    start = partial(new_process.run, ADJOIN, table.path, s3, prewarm=True)
    planned = median([start().cost(1) for _ in range(_PREWARM_RUNS)])
    serial = start(limits={"bytes": 1, "requests": 1}).cost(1)
    lines = [["Prewarm", *_cells(planned)], ["One after another", *_cells(serial)]]
    return (
        report.table(
            [f"{partitions:,} partitions from S3", "ms", "Requests", "Rounds", "MiB"], lines
        )
        + f"\n\nPrewarm, the median of {_PREWARM_RUNS} runs, is"
        f" **{report.ratio(serial.ms / planned.ms)}** as fast as one run with"
        " `--max-read 1 --max-requests 1`."
    )
