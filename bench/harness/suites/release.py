"""This checkout against the newest release, in many short pairs of runs.

On a shared machine, single runs differ by a fifth. The two runs of a pair see nearly the same
machine, and the median of many pairs' ratios ignores those that did not.
"""

import itertools
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from harness import client, data, report, synthetic
from harness.client import Driver, Mode
from harness.sources import SOURCES
from harness.truth import WrongAnswerError
from harness.vectors import Metric, Vectors, read_vectors
from harness.workspace import REPO, ROOT, log, remove, scratch_folder, staged

DATA = ["fashion", "words"]
_PUBLISHED = [*DATA, "glosses", "terms"]

RELEASE = ROOT / "bin-release"
_TODAY = client.BIN
_CORES = os.cpu_count() or 1
# The time for each data set, and the shares of it that go to searches and to whole commands.
_SECONDS = float(os.environ.get("ADJOIN_BENCH_SECONDS", "90"))
_SEARCH_SECONDS = 0.35 * _SECONDS
_COMMAND_SECONDS = 0.65 * _SECONDS
# A process can be lucky in where its memory lies, so searches use several of each program.
_PROCESSES = 4
# Builds and joins get only so many rows, so that there is time for more pairs.
_COMMAND_ROWS = 25_000
# Two searches that each find 0.95 of the true rows share at least 0.9 of theirs, but for chance.
_LEAST_SHARED = 0.88
# Short vectors show the cost of a query beside its arithmetic.
_SYNTHETIC_ROWS = 200_000
_SYNTHETIC_DIM = 96


@dataclass(frozen=True)
class _Search:
    queries: int
    mode: Mode = "batch"
    threads: int = 1
    options: Mapping[str, object] = field(default_factory=dict)


_SEARCHES = {
    "Batch of 1,000, one thread": _Search(1000),
    "Batch of 4,000, all cores": _Search(4000, threads=_CORES),
    "Batch of 500, half the rows pass": _Search(500, options={"where": "u < 0.5"}),
    "Batch of 50, exact": _Search(50, options={"exact": True}),
    "200 single queries": _Search(200, "serial"),
    "100 single queries, 1% pass": _Search(100, "serial", options={"where": "u < 0.01"}),
}

# The seconds of one run, by the folder of the programs that made it.
_Pair = dict[Path, float]


def run(names: list[str]) -> None:
    """Measure and print."""
    compile_both()
    inputs = [(data.prepare(name), SOURCES[name].metric) for name in names if name in SOURCES]
    rows = []
    for folder, metric in [*inputs, (_synthetic_data(), "l2")]:
        with scratch_folder() as scratch:
            measured = _time_searches(folder, metric, scratch)
            measured |= _time_commands(folder, metric, scratch)
        rows += [[folder.name, work, *_summary(pairs)] for work, pairs in measured.items()]
    header = [
        "Data",
        "Work",
        "Pairs",
        "Release, ms",
        "Today's time \N{DIVISION SIGN} the release's",
        "95% interval of that median",
        "Quartiles",
    ]
    medians: dict[str, list[str]] = {}
    for _, work, _, _, median, *_ in rows:
        medians.setdefault(work, [work]).append(median)
    summary = report.table(["Work", *names, "synthetic"], medians.values())
    details = report.table(header, rows)
    report.publish("release", summary, complete=names == _PUBLISHED, details=details)


def compile_both() -> None:
    """Build the command line and this checkout's driver against each version of the library."""
    releases = [sys.executable, str(REPO / "compat/releases.py")]
    release_source = Path(subprocess.check_output(releases, text=True).strip())
    driver = sorted((REPO / "bench/driver").glob("*.go"))
    for source, programs in (release_source, RELEASE), (REPO, _TODAY):
        build = ["go", "build", "-buildvcs=false", "-o"]
        subprocess.run([*build, programs / "adjoin", "./cmd/adjoin"], cwd=source, check=True)
        subprocess.run([*build, programs / "driver", *driver], cwd=source, check=True)


def _synthetic_data() -> Path:
    folder = ROOT / "data" / "synthetic"
    if not folder.exists():
        vectors = np.concatenate([*synthetic.clustered(_SYNTHETIC_ROWS, _SYNTHETIC_DIM, seed=0)])
        with staged(folder) as scratch:
            data.split(vectors, np.zeros(len(vectors), np.int32), scratch)
    return folder


def _orders(seconds: float) -> Iterator[tuple[Path, Path]]:
    """Yield the order of each pair until the time is up. Each program is first equally often."""
    deadline = time.monotonic() + seconds
    while True:
        yield RELEASE, _TODAY
        yield _TODAY, RELEASE
        if time.monotonic() >= deadline:
            return


def _adjoin(programs: Path, *arguments: str | Path) -> float:
    return client.adjoin(*arguments, "--quiet", program=programs / "adjoin").wall


def _time_searches(folder: Path, metric: Metric, scratch: Path) -> dict[str, list[_Pair]]:
    """Time the public API on a table that each program indexes for itself."""
    log(f"{folder.name}: searches")
    tables = {programs: scratch / programs.name for programs in (RELEASE, _TODAY)}
    for programs, table in tables.items():
        _adjoin(programs, "import", folder / "base.parquet", table)
        _adjoin(programs, "index", table, "--metric", metric)
    queries = read_vectors(folder / "queries.parquet")
    seconds = _SEARCH_SECONDS / len(_SEARCHES) / _PROCESSES
    pairs: dict[str, list[_Pair]] = {work: [] for work in _SEARCHES}
    for _ in range(_PROCESSES):
        with client.start_driver(RELEASE) as release, client.start_driver(_TODAY) as today:
            drivers = {RELEASE: release, _TODAY: today}
            for work, search in _SEARCHES.items():
                pairs[work] += _time_search(drivers, tables, queries, search, seconds)
    return pairs


def _time_search(
    drivers: Mapping[Path, Driver],
    tables: Mapping[Path, Path],
    queries: Vectors,
    search: _Search,
    seconds: float,
) -> list[_Pair]:
    """Time pairs of runs, each on other queries, since a few hard ones may decide a short run."""
    rng = np.random.default_rng(0)
    pairs: list[_Pair] = []
    for order in _orders(seconds):
        chosen = queries[rng.choice(len(queries), search.queries, replace=False)]
        asked = (chosen, search.threads, search.mode, search.options)
        if not pairs:  # this also warms both up
            release, today = (drivers[p].ask(tables[p], *asked).ids for p in order)
            if (release[:, :, None] == today[:, None, :]).any(axis=2).mean() < _LEAST_SHARED:
                raise WrongAnswerError(f"the release finds other rows for {search}")
        pairs.append({p: drivers[p].ask(tables[p], *asked).seconds for p in order})
    return pairs


def _time_commands(folder: Path, metric: Metric, scratch: Path) -> dict[str, list[_Pair]]:
    """Time whole processes, with default settings."""
    rows = scratch / "rows.parquet"
    pq.write_table(pq.read_table(folder / "base.parquet").slice(0, _COMMAND_ROWS), rows)
    unindexed = scratch / "unindexed"
    _adjoin(RELEASE, "import", rows, unindexed)

    def import_rows(programs: Path) -> float:
        remove(scratch / "imported")
        return _adjoin(programs, "import", rows, scratch / "imported")

    def build(programs: Path) -> float:
        remove(scratch / "indexed")
        shutil.copytree(unindexed, scratch / "indexed", copy_function=os.link)
        return _adjoin(programs, "index", scratch / "indexed", "--metric", metric)

    def join(left: Path, right: Path, programs: Path) -> float:
        output = scratch / "pairs.parquet"
        return _adjoin(programs, "join", left, right, "--metric", metric, "-o", output)

    # Each has its share of the time. The first join uses the table that the builds leave.
    commands: list[tuple[str, Callable[[Path], float], float]] = [
        ("`import`", import_rows, 0.08),
        ("`index`", build, 0.37),
        (
            "`join` with a table",
            partial(join, folder / "queries.parquet", scratch / "indexed"),
            0.2,
        ),
        ("`join` of a file with itself", partial(join, rows, rows), 0.35),
    ]
    pairs = {}
    for work, command, share in commands:
        log(f"{folder.name}: {work}")
        orders = _orders(share * _COMMAND_SECONDS)
        pairs[work] = [{programs: command(programs) for programs in order} for order in orders]
    return pairs


def _summary(pairs: list[_Pair]) -> list[str]:
    ratios = sorted(pair[_TODAY] / pair[RELEASE] for pair in pairs)
    lower, median, upper = statistics.quantiles(ratios, method="inclusive")
    return [
        str(len(pairs)),
        f"{1000 * statistics.median(pair[RELEASE] for pair in pairs):,.1f}",
        f"{median:.3f}",
        _median_interval(ratios),
        f"{lower:.3f} to {upper:.3f}",
    ]


def _median_interval(ratios: list[float]) -> str:
    """Format the sign test's 95% interval for the median of sorted values."""
    count = len(ratios)
    # The chance that the true median is below the value at each place, if pairs are independent.
    chances = itertools.accumulate(math.comb(count, i) / 2**count for i in range(count))
    places = [place for place, chance in enumerate(chances) if chance <= 0.025]
    if not places:
        return "too few pairs"
    return f"{ratios[places[-1]]:.3f} to {ratios[-1 - places[-1]]:.3f}"
