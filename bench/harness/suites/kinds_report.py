"""The results of the kinds suite, and their tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.faiss_codes import QUERY_BITS
from harness.report import table
from harness.timing import ROUNDS, K, Point

BATCH_QUERIES = 2000
SINGLE_QUERIES = 200
ALL_PROBES_QUERIES = 500
TARGETS = (0.95, 0.99)
CODE_BITS = 5

_KIND_HEADER = (
    *("`--kind`", "Index, MB", "Build, seconds", f"Recall@{K}", "Batch, queries a second"),
    *(f"One query at `--recall {target}`, µs (recall)" for target in TARGETS),
    "Recall with `--refine 0`",
)
_CODES_HEADER = ("Data", "Partitions", "Probes", "Queries", "Adjoin", "Faiss", "Difference")

_KIND_METHOD = f"""\
Builds use all cores and include calibration. Searches use one thread and default settings, and \
are the median of {ROUNDS} interleaved
runs: a batch of {BATCH_QUERIES:,} queries, or the mean time of {SINGLE_QUERIES} queries asked one \
by one. `--refine 0` keeps the default probes."""

_CODES_METHOD = f"""\
Faiss's index is `RR,IVF<partitions>,RaBitQ{CODE_BITS}`, with a random rotation and \
{QUERY_BITS}-bit queries. Each side trains its own centroids, so
the lines with every partition probed are those that compare the codes alone."""


@dataclass(frozen=True)
class Single:
    """Queries asked one by one, at one recall target."""

    point: Point
    plan: str


@dataclass(frozen=True)
class Kind:
    """Everything measured on one index. `singles` follows `TARGETS`."""

    flags: str
    size: int
    build_seconds: float
    batch: Point
    plan: str
    singles: Sequence[Single]
    unrefined_recall: float


@dataclass(frozen=True)
class Codes:
    """Both engines' recall without refinement."""

    data: str
    partitions: int
    probes: int
    queries: int
    ours: float
    peer: float


def markdown(kinds: Mapping[str, Sequence[Kind]], codes: Sequence[Codes]) -> str:
    """Format the tables and say how they were measured."""
    parts = []
    for name, results in kinds.items():
        parts += [f"On {name}:", table(_KIND_HEADER, map(_kind_row, results))]
    parts += [
        _KIND_METHOD,
        f"Recall@{K} of `rq --bits {CODE_BITS}` and of Faiss's {CODE_BITS}-bit codes, unrefined:",
        table(_CODES_HEADER, map(_codes_row, codes)),
        _CODES_METHOD,
    ]
    return "\n\n".join(parts)


def _kind_row(kind: Kind) -> list[str]:
    return [
        f"`{kind.flags}`",
        f"{kind.size / 1e6:,.1f}",
        f"{kind.build_seconds:.1f}",
        f"{kind.batch.recall:.3f}",
        f"{kind.batch.qps:,.0f}{_note(kind.plan)}",
        *(f"{1e6 / s.point.qps:,.0f} ({s.point.recall:.3f}){_note(s.plan)}" for s in kind.singles),
        f"{kind.unrefined_recall:.3f}",
    ]


def _note(plan: str) -> str:
    return "" if plan == "index" else f", {plan} plan"


def _codes_row(line: Codes) -> list[str]:
    counts = (f"{n:,}" for n in (line.partitions, line.probes, line.queries))
    recalls = f"{line.ours:.3f}", f"{line.peer:.3f}", f"**{line.ours - line.peer:+.3f}**"
    return [line.data, *counts, *recalls]
