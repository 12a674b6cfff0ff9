"""The tables of the serve suite."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus

import numpy as np

from harness import lance_peer, pgvector_peer, report
from harness.corpus import Corpus
from harness.load import CLIENTS, Reply
from harness.peers import POOLS, Best, Served
from harness.serve_cases import SCORED, UNFILTERED, Case
from harness.server import Usage
from harness.timing import TARGET_RECALL, K


@dataclass(frozen=True)
class Measured:
    """Adjoin on one case."""

    served: Served
    recall: float
    usage: Usage
    # Means over the requests.
    codes: float
    vectors: float
    batch: float


@dataclass(frozen=True)
class Overloaded:
    """A flood, and the queries a second that were served before and after it."""

    before: float
    offered: float
    replies: Sequence[Reply]
    peak_mib: float
    after: float


def _speed(served: Served) -> list[str]:
    return [f"{served.qps:,.0f}", *(f"{served.milliseconds(p):.1f}" for p in (50, 99))]


def cases(ours: Mapping[Case, Measured], corpus: Corpus, seconds: float) -> str:
    """Describe what each case cost."""
    code_bytes, vector_bytes = corpus.dim // 8, corpus.dim * np.dtype(corpus.element).itemsize
    lines = []
    for case, measured in ours.items():
        served, usage = measured.served, measured.usage
        scanned = measured.codes * code_bytes + measured.vectors * vector_bytes
        lines.append(
            [
                case.name,
                *_speed(served),
                f"**{report.ratio(served.qps / ours[UNFILTERED].served.qps)}**",
                f"{measured.recall:.3f}",
                f"{usage.processor_seconds / len(served.ids) * served.qps:.2f}",
                f"{max(usage.anonymous):,.0f} + {max(usage.mapped):,.0f}",
                f"{measured.codes:,.0f} + {measured.vectors:,.0f}",
                f"{scanned / 1024:,.0f}",
                f"{measured.batch:.1f}",
            ]
        )
    header = [
        *("Case", "Queries a second", "p50, ms", "p99, ms", "Against unfiltered", f"Recall@{K}"),
        *("Cores", "Peak MiB, anonymous + mapped", "Codes + vectors scanned", "KiB", "Mean batch"),
    ]
    return (
        report.table(header, lines)
        + f"\n\n{corpus.rows:,} clustered vectors of {corpus.dim} dimensions, the default index and"
        f" recall, {CLIENTS} clients and {seconds:g} s for each case.\nCores and memory are the"
        " server's. Codes, vectors and batch are the means of the replies' `codes_scanned`,"
        f"\n`vectors_read` and `batch_queries`; KiB counts {code_bytes} bytes a code and"
        f" {vector_bytes:,} a vector. Recall is over the first {SCORED} requests of the\ntimed"
        " run, and every row of every answer was checked against its filter or bound."
    )


def against_peers(ours: Mapping[Case, Measured], theirs: Mapping[tuple[Case, str], Best]) -> str:
    """Describe each peer at its best."""
    lines = [
        [
            *(case.name, peer, *_speed(best.served), f"{best.recall:.3f}"),
            f"**{report.ratio(ours[case].served.qps / best.served.qps)}**",
            str(best.clients),
            ", ".join(f"{key.split('.')[-1]} {value}" for key, value in best.setting.items()),
        ]
        for (case, peer), best in theirs.items()
    ]
    header = ["Case", "Peer", "Queries a second", "p50, ms", "p99, ms", f"Recall@{K}"]
    return (
        report.table([*header, "Adjoin against it", "Pool", "Settings"], lines)
        + f"\n\nEach peer has its fastest settings that reach a recall of {TARGET_RECALL} (or"
        f" Adjoin's, if that is lower), and its best pool of\n{', '.join(map(str, POOLS))} clients;"
        " its latency leaves out the wait for a place in the pool."
        f"\nLance has {lance_peer.INDEXES}.\npgvector has {pgvector_peer.INDEXES}."
    )


def overloads(floods: Mapping[str, Overloaded], connections: int, memory: str) -> str:
    """Describe what became of the requests of each flood."""
    lines = []
    for name, flood in floods.items():
        served = Served([], [r.span for r in flood.replies if r.status == HTTPStatus.OK])
        shed = sum(r.status == HTTPStatus.TOO_MANY_REQUESTS for r in flood.replies)
        lines.append(
            [
                *(name, f"{flood.before:,.0f}", report.ratio(flood.offered / flood.before)),
                f"{shed / len(flood.replies):.0%}",
                f"{len(flood.replies) - shed - len(served.spans):,}",
                *(f"{served.qps:,.0f}", f"{served.milliseconds(99):,.0f}"),
                *(f"{flood.peak_mib:,.0f}", f"{flood.after:,.0f}"),
            ]
        )
    header = ["Overload", "Served a second, before", "Offered", "Shed (429)", "Other failures"]
    header += ["Served a second, during", "Their p99, ms", "Peak anonymous MiB", "After"]
    return (
        report.table(header, lines)
        + f"\n\nUnfiltered searches under `--memory {memory}`. Requests fall due at ten times the"
        f" rate served before, whatever the replies do,\nand go out on any of {connections:,}"
        " connections that is free. *Offered* is the factor that was really sent."
    )
