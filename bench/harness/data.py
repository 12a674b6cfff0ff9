"""Data sets: split once, kept as Parquet beside their exact neighbours."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from harness import truth
from harness.sources import SOURCES, example_sentences
from harness.vectors import Ids, Labels, Metric, Vectors, list_column, normalised, read_vectors
from harness.workspace import ROOT, log, staged

QUERIES = 10_000
_TRUTH_DEPTH = 100
_EXAMPLES = "-examples"
_OTHER_EXAMPLES = 1000

# The data sets whose queries are unlike their rows, and all that the search suite runs on.
UNLIKE = [f"terms{_EXAMPLES}"]
NAMES = [*SOURCES, *UNLIKE]


@dataclass(frozen=True)
class Dataset:
    """A data set in memory. Queries are in random order, so any prefix is a fair sample."""

    name: str
    metric: Metric
    folder: Path  # holds base.parquet and queries.parquet
    base: Vectors
    queries: Vectors
    truth: truth.Truth

    @property
    def rows(self) -> str:
        """The name of the data set whose rows it has, and whose indexes serve it."""
        return self.name.removesuffix(_EXAMPLES)

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return int(self.base.shape[1])

    @cached_property
    def scaled(self) -> tuple[Vectors, Vectors]:
        """The rows and the queries as peers take them: of unit length under cosine."""
        if self.metric == "l2":
            return self.base, self.queries
        return normalised(self.base), normalised(self.queries)

    def column(self, part: str, name: str) -> NDArray[Any]:
        """Read a plain column of one of the folder's Parquet files, such as "base"."""
        return np.array(pq.read_table(self.folder / f"{part}.parquet", columns=[name])[name])

    def recall(self, found: Ids) -> float:
        """Score the answers to the first `len(found)` queries."""
        return truth.recall(self.base, self.queries, self.metric, self.truth, found)


def prepare(name: str) -> Path:
    """Return the folder of a data set's Parquet files, first making it if it is not cached."""
    folder = ROOT / "data" / name
    if not folder.exists():
        log(f"{name}: preparing")
        with staged(folder) as scratch:
            split(*SOURCES[name].load(), scratch)
    return folder


def load(name: str) -> Dataset:
    """Return a data set, first making whatever is not cached."""
    if name in UNLIKE:
        return load_examples(name.removesuffix(_EXAMPLES))
    return _read(name, SOURCES[name].metric, prepare(name))


def load_examples(rows: str) -> Dataset:
    """Return the rows of a data set with queries that are unlike them: example sentences."""
    name = rows + _EXAMPLES
    folder = ROOT / "data" / name
    if not folder.exists():
        base = prepare(rows) / "base.parquet"
        log(f"{name}: preparing")
        with staged(folder) as scratch:
            scratch.mkdir()
            (scratch / "base.parquet").hardlink_to(base)
            queries = pa.table({"emb": list_column(example_sentences(0, QUERIES, rows))})
            pq.write_table(queries, scratch / "queries.parquet")
    return _read(name, SOURCES[rows].metric, folder)


def other_examples(dataset: Dataset) -> Path:
    """Return a file of example sentences that are not among a data set's queries."""
    file = dataset.folder / "others.parquet"
    if not file.exists():
        others = example_sentences(QUERIES, QUERIES + _OTHER_EXAMPLES, dataset.rows)
        with staged(file) as scratch:
            pq.write_table(pa.table({"emb": list_column(others)}), scratch)
    return file


def _read(name: str, metric: Metric, folder: Path) -> Dataset:
    base = read_vectors(folder / "base.parquet")
    queries = read_vectors(folder / "queries.parquet")
    if not (folder / "truth.npz").exists():
        log(f"{name}: finding exact neighbours")
        exact = truth.nearest(base, queries, metric, _TRUTH_DEPTH)
        with staged(folder / "truth.npz") as scratch:
            np.savez(scratch, ids=exact.ids, distances=exact.distances)
    with np.load(folder / "truth.npz") as saved:
        return Dataset(name, metric, folder, base, queries, truth.Truth(**saved))


def split(vectors: Vectors, labels: Labels, folder: Path) -> None:
    """Write random rows as queries.parquet, and the others, in order, as base.parquet."""
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(len(vectors))
    folder.mkdir()
    for part, rows in ("queries", shuffled[:QUERIES]), ("base", np.sort(shuffled[QUERIES:])):
        columns = {
            "id": np.arange(len(rows), dtype=np.int64),
            "label": labels[rows],
            "u": rng.random(len(rows)),
            "emb": list_column(vectors[rows]),
        }
        pq.write_table(pa.table(columns), folder / f"{part}.parquet")
