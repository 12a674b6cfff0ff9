"""Lance's side: an IVF_SQ index on local disk, searched through pylance."""

import os
import time
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lance
import numpy as np
import pyarrow as pa

from harness.timing import Answer, K
from harness.vectors import Vectors

VERSION = f"pylance {lance.__version__}"


def build(base: Vectors, path: Path, fragments: int, partitions: int, threads: int) -> Any:
    """Write and index a data set under l2, and return it with its index in memory."""
    os.environ["LANCE_CPU_THREADS"] = str(threads)  # by default it leaves cores aside for I/O
    rows = pa.table({"emb": pa.FixedSizeListArray.from_arrays(base.ravel(), base.shape[1])})
    dataset = lance.write_dataset(rows, path, max_rows_per_file=len(base) // fragments)
    dataset.create_index("emb", "IVF_SQ", name="emb", metric="l2", num_partitions=partitions)
    dataset.prewarm_index("emb")
    return dataset


@dataclass(frozen=True)
class Lance:
    """Searches at fixed settings. Like Adjoin's, they return only row ids and distances."""

    dataset: Any
    clients: Executor
    probes: int
    refine: int

    def batch(self, queries: Vectors) -> Answer:
        """Answer the queries in one call."""
        start = time.perf_counter()
        rows = self._search(queries)
        seconds = time.perf_counter() - start
        return self._answer(rows.sort_by("query_index"), seconds)

    def concurrent(self, queries: Vectors) -> Answer:
        """Answer each query in a call of its own, from all the clients."""
        start = time.perf_counter()
        parts = list(self.clients.map(self._search, queries))
        seconds = time.perf_counter() - start
        return self._answer(pa.concat_tables(parts), seconds)

    def _search(self, queries: Vectors) -> Any:
        nearest = {
            "column": "emb",
            "q": queries,
            "k": K,
            "metric": "l2",
            "minimum_nprobes": self.probes,
            "maximum_nprobes": self.probes,
            "refine_factor": self.refine,
        }
        return self.dataset.to_table(columns=["_distance"], with_row_id=True, nearest=nearest)

    def _answer(self, rows: Any, seconds: float) -> Answer:
        """Turn row ids, which are a fragment and an offset of 32 bits each, into positions."""
        fragment, offset = np.divmod(rows["_rowid"].to_numpy().astype(np.int64), 1 << 32)
        fragment_rows = self.dataset.count_rows() // len(self.dataset.get_fragments())
        return Answer((fragment * fragment_rows + offset).reshape(-1, K), seconds)
