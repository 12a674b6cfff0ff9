"""The results of the filters suite, and their tables."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from harness.data import QUERIES
from harness.faiss_filtered import gathers
from harness.faiss_index import Setting
from harness.filter_cases import RECALL_QUERIES
from harness.join_cases import JOIN_QUERIES
from harness.report import table
from harness.timing import TARGET_RECALL, K, Point

_FILTER_HEADER = (
    *("Data", "Filter", "Rows passing", "Queries timed"),
    *("Adjoin's plan", f"Recall@{K}", "Queries a second"),
    *("Faiss's best way", f"Recall@{K}", "Queries a second", "Ratio"),
)
_JOIN_HEADER = ("Data", "Join", "True pairs", "Plan", "Share found", "Queries a second")

_FILTER_METHOD = f"""\
Adjoin has default settings. In all {QUERIES:,} queries of each line, it returned no row outside \
the filter and never
fewer than min({K}, rows passing). Recall is against the filtered exact answer, on the first \
{RECALL_QUERIES:,} queries.
Speeds are on one thread, the median of three interleaved runs (seven where a run lasts under a \
second), and include
evaluating the filter (on a NumPy array for Faiss) and gathering.
Slow lines time fewer queries, the same on both sides. A class filter runs \
one batch for each
class of query, and the times are summed; the far class is the one whose mean is farthest from the \
query class's.
Faiss takes the fastest way found to recall {TARGET_RECALL}, or to Adjoin's recall (rounded down \
to 0.005) where that is lower: an
`IDSelectorBitmap` on IVF PQ FastScan with refinement or on HNSW, tuned for that line, or an exact \
search of the
gathered members."""

_JOIN_METHOD = f"""\
Each line is `adjoin join --threads 1 --audit off` on {JOIN_QUERIES:,} queries: the \
median of three runs (seven
where a run lasts under a second) of the whole command,
from starting the process to writing Parquet. A range search has no `-k`. A keyed join \
has k = {K} and
uniformly random keys."""


@dataclass(frozen=True)
class FilterResult:
    """Both engines under one filter. `passing` and `plans` have an entry for each batch."""

    data: str
    title: str
    passing: Sequence[int]
    queries: int
    plans: Sequence[str]
    ours: Point
    way: Setting
    peer: Point


@dataclass(frozen=True)
class JoinResult:
    """One join from the command line. Its recall is the share of the true pairs found."""

    data: str
    title: str
    pairs: int
    plan: str
    ours: Point


def markdown(filters: Sequence[FilterResult], joins: Sequence[JoinResult], machine: str) -> str:
    """Format the tables and say how they were measured."""
    join_rows = [[j.data, j.title, f"{j.pairs:,}", j.plan, *_figures(j.ours)] for j in joins]
    parts = [
        table(_FILTER_HEADER, map(_filter_row, filters)),
        _FILTER_METHOD,
        table(_JOIN_HEADER, join_rows),
        _JOIN_METHOD,
        f"Measured by `bench/run filters` on {machine}.",
    ]
    return "\n\n".join(parts)


def _filter_row(result: FilterResult) -> list[str]:
    extremes = sorted({min(result.passing), max(result.passing)})
    plans = Counter(result.plans).most_common()
    return [
        result.data,
        result.title,
        " to ".join(f"{rows:,}" for rows in extremes),
        f"{result.queries:,}",
        ", ".join(f"{plan} ({batches})" if len(plans) > 1 else plan for plan, batches in plans),
        *_figures(result.ours),
        "gather, exact" if gathers(result.way) else str(result.way),
        *_figures(result.peer),
        f"**{result.ours.qps / result.peer.qps:.2f}\N{MULTIPLICATION SIGN}**",
    ]


def _figures(point: Point) -> tuple[str, str]:
    return f"{point.recall:.3f}", f"{point.qps:,.0f}"
