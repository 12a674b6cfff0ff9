"""The RaBitQ library: its partitioned index, and its graph, SymphonyQG."""

from pathlib import Path
from typing import Any

import rabitqlib

from harness.data import Dataset
from harness.libraries.index import CachedIndex, Calls, Index, partitions
from harness.tuning import MAX_BEAM, Knobs


class Ivf(CachedIndex):
    """It rescores, by finer codes or the raw vectors, the rows that its error bound lets pass."""

    package = "rabitqlib"
    effort_name = "nprobe"
    kind: Any = rabitqlib.IvfIndex

    def build(self, folder: Path) -> Any:
        index = self.kind(self.data.dim, metric="l2", seed=1, **self.options)
        index.add(self.base, num_threads=1)
        return index

    def load(self, folder: Path) -> Any:
        return self.kind.load(str(folder / "index"))

    def calls(self, k: int, knobs: Knobs) -> Calls:
        index = self.loaded

        def search(queries: Any) -> Any:
            return index.search(queries, k, knobs.effort)[0]

        return Calls(search, search)


class Symphony(Ivf):
    """A graph that keeps the codes of each row's neighbours beside it."""

    effort_name = "ef_search"
    kind = rabitqlib.SymqgIndex


def ivf_indexes(data: Dataset) -> list[Index]:
    """Return builds that rescore by raw vectors and by the default codes."""
    return [
        Ivf(data, clusters, num_clusters=clusters, nbits=bits)
        for clusters, bits in ((partitions(data, 2), 32), (partitions(data, 4), 7))
    ]


def graph_indexes(data: Dataset) -> list[Index]:
    """Return the default build, which keeps raw vectors, and one that keeps 8-bit codes."""
    default = {"max_degree": 32, "ef_construction": 200}
    return [Symphony(data, MAX_BEAM, **default), Symphony(data, MAX_BEAM, **default, nbits=8)]
