"""The same work at one and at ten million rows, under one memory budget."""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import client, report, server, synthetic, watch
from harness.corpus import Corpus, pipe_into_import
from harness.load import CLIENTS, Load
from harness.serve_cases import FILTERED, SCORED, UNFILTERED, Oracle
from harness.suites import serve
from harness.timing import K
from harness.truth import WrongAnswerError
from harness.vectors import list_column
from harness.workspace import log, scratch_folder

CORPORA = [Corpus(f"scale-{rows}", rows, "float16") for rows in (1_000_000, 10_000_000)]
_LEFT_ROWS = 100_000
_BUDGET = ("--memory", "4GiB")

# For each step: its seconds for one unit of work, and its cells in the table.
Steps = dict[str, tuple[float, list[str]]]


def run() -> None:
    """Measure, print, and rewrite the docs. The tables are deleted afterwards."""
    if sys.platform != "linux":
        raise SystemExit("bench/run: the scale suite reads /proc, so it needs Linux")
    client.compile_programs()
    small, large = (_measure(corpus) for corpus in CORPORA)
    lines = []
    for step in small:
        growth = f"**{report.ratio(large[step][0] / small[step][0])}**"
        lines.append([step, f"{CORPORA[0].rows:,}", *small[step][1], ""])
        lines.append(["", f"{CORPORA[1].rows:,}", *large[step][1], growth])
    header = [
        *("Step", "Rows", "Seconds", "Queries a second", "p99, ms", "Cores"),
        *("Peak anonymous MiB", "KiB scanned a query", f"Recall@{K}", "Growth of the time"),
    ]
    method = (
        f"Clustered float16 vectors of {CORPORA[0].dim} dimensions, under `{' '.join(_BUDGET)}`,"
        " with default settings. The import waits for NumPy, which draws the\nrows into its pipe."
        " The join is a whole process, from Parquet to Parquet, with all of the index in the"
        f" page cache. The server\nhas {CLIENTS} clients for {serve.SECONDS:g} s. Recall is that"
        f" of {SCORED} queries. Bytes count the codes scanned and the distinct vectors read."
    )
    report.publish("scale", f"{report.table(header, lines)}\n\n{method}")


def _measure(corpus: Corpus) -> Steps:
    oracle = Oracle(corpus)
    with scratch_folder() as scratch:
        table = scratch / "table"
        log(f"{corpus.name}: importing")
        steps = {"Import": _process(pipe_into_import(corpus.batches(), table, *_BUDGET))}
        log(f"{corpus.name}: indexing")
        steps["Index"] = _process(watch.run([client.PROGRAM, "index", table, "-q", *_BUDGET]))
        log(f"{corpus.name}: joining")
        steps[f"Join of {_LEFT_ROWS:,} rows"] = _join(corpus, table, oracle, scratch)
        serve.into_page_cache(table / "_indexes")
        with server.serve(table, *_BUDGET) as running:
            for case in UNFILTERED, *FILTERED:
                log(f"{corpus.name}: serving {case.name}")
                m = serve.measure(Load(running, corpus, scratch), case, oracle, serve.SECONDS)
                qps = m.served.qps
                steps[f"Server: {case.name.lower()}"] = (
                    1 / qps,
                    [
                        *("", f"{qps:,.0f}", f"{m.served.milliseconds(99):,.0f}"),
                        f"{m.usage.processor_seconds / len(m.served.ids) * qps:.2f}",
                        f"{max(m.usage.anonymous):,.0f}",
                        *(_kib(corpus, m.codes, m.vectors), f"{m.recall:.3f}"),
                    ],
                )
                log(" ".join(steps[f"Server: {case.name.lower()}"][1]))
    return steps


def _process(
    use: watch.Use, qps: str = "", kib: str = "", recall: str = ""
) -> tuple[float, list[str]]:
    cores, peak = f"{use.processor / use.wall:.2f}", f"{use.peak_mib:,.0f}"
    return use.wall, [f"{use.wall:,.1f}", qps, "", cores, peak, kib, recall]


def _kib(corpus: Corpus, codes: float, vectors: float) -> str:
    return f"{(codes / 8 + vectors * 2) * corpus.dim / 1024:,.0f}"


def _join(corpus: Corpus, table: Path, oracle: Oracle, scratch: Path) -> tuple[float, list[str]]:
    left, out, stats = scratch / "left.parquet", scratch / "out.parquet", scratch / "stats.json"
    others = synthetic.clustered(_LEFT_ROWS - SCORED, corpus.dim, seed=0, draw=1)
    vectors = list_column(np.concatenate([corpus.queries[:SCORED], *others]))
    pq.write_table(pa.table({"query": np.arange(_LEFT_ROWS), "emb": vectors}), left)
    serve.into_page_cache(table / "_indexes")
    flags = ["--select", "id", "-o", out, "--stats", stats, "-q", *_BUDGET]
    use = watch.run([client.PROGRAM, "join", left, table, *map(str, flags)])
    found, counts = pq.read_table(out)["id"].to_numpy(), json.loads(stats.read_text())
    if len(found) != K * _LEFT_ROWS:
        raise WrongAnswerError(f"the join wrote {len(found):,} rows")
    log(f"{corpus.name}: {counts}")
    kib = _kib(corpus, counts["codes_scanned"] / _LEFT_ROWS, counts["vectors_read"] / _LEFT_ROWS)
    recall = oracle.recall(UNFILTERED, found.reshape(-1, K)[:SCORED].tolist())
    return _process(use, f"{_LEFT_ROWS / use.wall:,.0f}", kib, f"{recall:.3f}")
