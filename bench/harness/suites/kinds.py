"""Every kind of index on the same data, and multi-bit codes against Faiss's."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import faiss

from harness import client, data, faiss_codes, report
from harness.data import Dataset
from harness.faiss_index import Faiss
from harness.suites.kinds_report import (
    ALL_PROBES_QUERIES,
    BATCH_QUERIES,
    CODE_BITS,
    SINGLE_QUERIES,
    TARGETS,
    Codes,
    Kind,
    Single,
    markdown,
)
from harness.timing import Search, interleaved
from harness.truth import WrongAnswerError
from harness.workspace import log, scratch_folder

_DEFAULT_DATA = ["glosses"]  # twelve builds on each data set would take too long
_KINDS = (
    *("flat", "sq", "pq --bits 4", "pq --bits 8"),
    *(f"rq --bits {bits}" for bits in (1, 2, 4, 5, 8)),
    *("hnsw", "graph", "rq --bits 1 --lean"),
)

Served = tuple[client.Driver, client.Table]


def run(names: list[str]) -> None:
    """Measure and print. Unless data sets are picked, run on glosses and rewrite the docs."""
    default = names == data.NAMES
    client.compile_programs()
    kinds: dict[str, list[Kind]] = {}
    codes: list[Codes] = []
    for name in _DEFAULT_DATA if default else names:
        dataset = data.load(name)
        with scratch_folder() as scratch, ExitStack() as drivers:
            # A driver each, so that the indexes do not compete for one cache.
            served = {
                kind: (drivers.enter_context(client.start_driver()), _build(dataset, kind, scratch))
                for kind in _KINDS
            }
            kinds[name] = _measure(served, dataset)
            codes += _codes(*served[f"rq --bits {CODE_BITS}"])
    report.publish("kinds", markdown(kinds, codes), f"Faiss {faiss.__version__}", default)


def _build(dataset: Dataset, kind: str, folder: Path) -> client.Table:
    log(f"{dataset.name}: building {kind}")
    source = dataset.folder / "base.parquet"
    path = folder / kind.replace(" ", "")
    return client.build_table(dataset, source, path, "--kind", *kind.split())


def _measure(served: Mapping[str, Served], dataset: Dataset) -> list[Kind]:
    log(f"{dataset.name}: timing batches")
    batches = {kind: driver.at(table) for kind, (driver, table) in served.items()}
    batch = interleaved(batches, BATCH_QUERIES, dataset.recall)
    log(f"{dataset.name}: timing single queries")
    singles: dict[tuple[str, float], Search] = {
        (kind, target): driver.at(table, mode="serial", recall=target)
        for kind, (driver, table) in served.items()
        for target in TARGETS
    }
    single = interleaved(singles, SINGLE_QUERIES, dataset.recall)
    return [
        Kind(
            flags=kind,
            size=client.info(table.path)["indexes"][0]["bytes"],
            build_seconds=table.index_cost.wall,
            batch=batch[kind],
            plan=batches[kind](1).stats["plan"],
            singles=[Single(single[kind, t], singles[kind, t](1).stats["plan"]) for t in TARGETS],
            unrefined_recall=dataset.recall(driver.at(table, refine=0)(BATCH_QUERIES).ids),
        )
        for kind, (driver, table) in served.items()
    ]


def _codes(driver: client.Driver, table: client.Table) -> list[Codes]:
    """Compare at the mean of the default probes, then with every partition probed."""
    dataset = table.data
    peer = Faiss(table.data)
    lines = []
    log(f"{dataset.name}: comparing {CODE_BITS}-bit codes with Faiss's")
    partitions = client.info(table.path)["indexes"][0]["partitions"]
    usual = max(1, round(driver.at(table)(BATCH_QUERIES).stats["nprobes"]))
    for probes, count in (usual, BATCH_QUERIES), (partitions, ALL_PROBES_QUERIES):
        answer = driver.at(table, nprobes=probes, refine=0)(count)
        if answer.stats["plan"] != "index" or answer.stats["vectors_read"]:
            raise WrongAnswerError(f"a search with refine 0 read exact vectors: {answer.stats}")
        ours = dataset.recall(answer.ids)
        theirs = faiss_codes.unrefined_recall(peer, CODE_BITS, partitions, probes, count)
        lines.append(Codes(dataset.name, partitions, probes, count, ours, theirs))
    return lines
