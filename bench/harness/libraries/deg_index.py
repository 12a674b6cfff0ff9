"""DEG: a regular graph, searched on 8-bit copies of the vectors, with rescoring."""

from pathlib import Path
from typing import Any

import deglib
import numpy as np

from harness.data import Dataset
from harness.libraries.index import CachedIndex, Calls, Index
from harness.tuning import MAX_BEAM, Knobs


class Deg(CachedIndex):
    """The steps that its guide gives for speed: sort, build, prune, quantise and pick entries."""

    package = "deglib"
    effort_name = "ef"
    rescored_name = "reranked"
    most_k_factor = 2

    @property
    def _metric(self) -> Any:
        return deglib.Metric.FP32_InnerProduct if self.cosine else deglib.Metric.FP32_L2

    def build(self, folder: Path) -> Any:
        order = deglib.optimization.presort(self.base, metric=self._metric, threads=1)
        np.save(folder / "order", order.astype(np.int64))
        graph = deglib.build_from_data(
            self.base[order], metric=self._metric, seed=1, thread_count=1, **self.options
        )
        deglib.optimization.prune_non_rng_edges(graph, num_threads=1)
        return graph

    def save(self, built: Any, folder: Path) -> None:
        built.save_graph(str(folder / "index"))

    def load(self, folder: Path) -> Any:
        order = np.load(folder / "order.npy")
        rows = self.base[order]
        quantizer = deglib.optimization.ScalarQuantizerUint8()
        coded = deglib.Metric.Uint8_L2
        if self.cosine:
            quantizer = deglib.optimization.ScalarQuantizerInt8()
            coded = deglib.Metric.Int8_InnerProduct
        quantizer.fit(rows)
        graph = deglib.load_mutable_graph(str(folder / "index")).to_readonly(
            deglib.FloatSpace.create(self.data.dim, coded), quantizer.quantize(rows)
        )
        exact = deglib.FloatSpace.create(self.data.dim, self._metric)
        searcher = deglib.create_searcher(graph, quantizer, exact, rows)
        searcher.optimize(num_threads=1)
        return searcher, order

    def calls(self, k: int, knobs: Knobs) -> Calls:
        searcher, order = self.loaded
        options = (k, float(knobs.effort), float(knobs.k_factor))
        unwrapped = searcher.searcher_cpp
        return Calls(
            lambda queries: searcher.search(queries, *options),
            lambda query: unwrapped.search(query, *options, False, False),
            single_is_matrix=False,
            ids=order,
        )


def indexes(data: Dataset) -> list[Index]:
    """Return the default build."""
    return [Deg(data, MAX_BEAM, edges_per_vertex=32)]
