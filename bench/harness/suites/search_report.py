"""The results of the search suite, and their tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.data import QUERIES
from harness.report import Curves, ratio, table
from harness.timing import ROUNDS, TARGET_RECALL, K, Point

EXACT_QUERIES = 2000
CURVE_QUERIES = 2000
FINAL_ROUNDS = 9


@dataclass(frozen=True)
class Entry:
    """One index at its fastest setting that reaches the target recall."""

    engine: str
    setting: str
    point: Point
    build_seconds: float  # of processor time


@dataclass(frozen=True)
class Result:
    """Everything measured on one data set."""

    name: str
    shape: str
    default_recall: float
    ours: Entry
    peers: list[Entry]
    best_peer: Point
    two_threads: Point
    peer_two_threads: Point
    exact: Point
    flat: Point
    import_seconds: float
    index_seconds: float
    curves: Curves


def markdown(results: Sequence[Result], machine: str) -> str:
    """Format the tables, with a column or a group of rows for each data set."""
    columns = [_summary(result) for result in results]
    summary = table(
        ["", *(f"{result.name} ({result.shape})" for result in results)],
        [[label, *(column[label] for column in columns)] for label in columns[0]],
    )
    indexes = table(
        ["Data", "Index", "Setting", f"Recall@{K}", "Queries a second", "Build, CPU seconds"],
        [_row(result.name, entry) for result in results for entry in (result.ours, *result.peers)],
    )
    method = (
        f"Speeds are queries a second on one thread unless stated, for one batch of {QUERIES:,}"
        f" queries ({EXACT_QUERIES:,} for exact search).\nAdjoin and the best Faiss index have the"
        f" median of {FINAL_ROUNDS} interleaved runs, and exact search of {ROUNDS}. The other"
        f" indexes have one run,\nor {ROUNDS} if close to the best. Faiss on two threads is a"
        " control for what the machine allows.\n"
        f"Each index runs at the fastest setting found with recall@{K} ≥ {TARGET_RECALL}.\n"
        "Faiss's IVF indexes take the batch in slices, which is faster for them.\n"
        "Its indexes are cached, so their build times may come from an earlier run."
    )
    return "\n\n".join([summary, indexes, method, f"Measured by `bench/run` on {machine}."])


def _summary(result: Result) -> dict[str, str]:
    ours, best = result.ours.point, result.best_peer
    on_target = min(ours.recall, best.recall) >= TARGET_RECALL
    return {
        f"Adjoin's recall@{K} with no options": f"{result.default_recall:.3f}",
        f"Adjoin at recall ≥ {TARGET_RECALL}": _speed(ours, TARGET_RECALL),
        "Best Faiss index": _speed(best, TARGET_RECALL),
        "**Adjoin against the best**": f"**{_ratio(ours, best)}**" if on_target else "no match",
        "Adjoin, exact": _speed(result.exact, 1),
        "Faiss Flat": _speed(result.flat, 1),
        "Exact against Flat": _ratio(result.exact, result.flat),
        "Adjoin, two threads": _speed(result.two_threads, TARGET_RECALL),
        "Two threads against one": _ratio(result.two_threads, ours),
        "Best Faiss index, two threads": _speed(result.peer_two_threads, TARGET_RECALL),
        "Faiss's two threads against one": _ratio(result.peer_two_threads, best),
        "`adjoin import`, all cores": f"{result.import_seconds:.1f} s",
        "`adjoin index`, all cores": f"{result.index_seconds:.1f} s",
    }


def _row(name: str, entry: Entry) -> list[str]:
    figures = f"{entry.point.recall:.4f}", f"{entry.point.qps:,.0f}", f"{entry.build_seconds:.1f}"
    return [name, entry.engine, entry.setting, *figures]


def _speed(point: Point, expected_recall: float) -> str:
    """Format a speed, and own up if its recall fell short."""
    shortfall = f" (recall {point.recall:.5f})" if point.recall < expected_recall else ""
    return f"{point.qps:,.0f}{shortfall}"


def _ratio(a: Point, b: Point) -> str:
    return ratio(a.qps / b.qps)
