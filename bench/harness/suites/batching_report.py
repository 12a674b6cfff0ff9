"""The settings and results of the batching suite, and their tables."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.client import Mode
from harness.report import ratio, table
from harness.timing import K

ROWS, DIM, FRAGMENTS = 32_768, 1024, 8
PARTITIONS, PROBES, REFINE = 64, 16, 10
SIZES = (8, 32, 64)
REPETITIONS = 21
THREADS, CLIENTS = 2, 8
NEARBY_NOISE = 0.01
INDEXES = {"`--kind sq`": ("--kind", "sq"), "`--kind sq --lean`": ("--kind", "sq", "--lean")}
LANCE = "Lance `IVF_SQ`"
MODES: tuple[Mode, ...] = ("serial", "concurrent", "batch")

Way = tuple[str, Mode]  # an index, and how it is asked

_OUR_HEADER = (
    *("Queries", "Batch size", "Serial singles, ms", "Concurrent singles, ms", "Batch, ms"),
    *("Against concurrent", "Against Lance", "Candidate references", "Vectors read", f"Recall@{K}"),
)
_LANCE_HEADER = ("Queries", "Batch size", "Concurrent singles, ms", "Batch, ms", f"Recall@{K}")

_METHOD = f"""\
{ROWS:,} standard normal float32 vectors of {DIM:,} dimensions in {FRAGMENTS} fragments on local \
disk; l2, {PARTITIONS} partitions, {PROBES} probes,
k = {K}, refine {REFINE}; {THREADS} threads, warm caches. Independent queries are standard normal \
too; nearby ones are one such vector
plus noise with a standard deviation of {NEARBY_NOISE}. Such data has no clusters, so recall is \
low at these probes.
Times are for the whole batch. They and the counts are medians of {REPETITIONS} repetitions, each \
with fresh queries and the ways
in random order. Concurrent singles come from {CLIENTS} goroutines or Python threads. "Against \
Lance" compares Adjoin's batch with
the faster of Lance's two ways. Adjoin's batches and singles found the same rows."""


@dataclass(frozen=True)
class Timing:
    """One way's median time and recall, and the statistics of each repetition."""

    seconds: float
    recall: float
    stats: Sequence[Mapping[str, Any]]

    def median(self, counter: str) -> str:
        """Format the median of a counter."""
        return f"{statistics.median(stats[counter] for stats in self.stats):,.0f}"


@dataclass(frozen=True)
class Case:
    """Every way, on one kind of query and one batch size."""

    queries: str
    size: int
    timings: Mapping[Way, Timing]

    @property
    def lance(self) -> Timing:
        """The faster of Lance's ways."""
        ways = (timing for (index, _), timing in self.timings.items() if index == LANCE)
        return min(ways, key=lambda timing: timing.seconds)


def markdown(cases: Sequence[Case]) -> str:
    """Format a table for each index, and say how they were measured."""
    parts = []
    for index in INDEXES:
        parts += [f"Adjoin, {index}:", table(_OUR_HEADER, (_ours(case, index) for case in cases))]
    return "\n\n".join([*parts, f"{LANCE}:", table(_LANCE_HEADER, map(_lance, cases)), _METHOD])


def _ours(case: Case, index: str) -> list[str]:
    batch = case.timings[index, "batch"]
    return [
        *_times(case, index, MODES),
        f"**{ratio(case.timings[index, 'concurrent'].seconds / batch.seconds)}**",
        f"**{ratio(case.lance.seconds / batch.seconds)}**",
        batch.median("candidate_refs"),
        batch.median("vectors_read"),
        f"{batch.recall:.3f}",
    ]


def _lance(case: Case) -> list[str]:
    return [*_times(case, LANCE, ("concurrent", "batch")), f"{case.lance.recall:.3f}"]


def _times(case: Case, index: str, modes: Sequence[Mode]) -> list[str]:
    times = (f"{case.timings[index, mode].seconds * 1000:,.2f}" for mode in modes)
    return [case.queries, str(case.size), *times]
