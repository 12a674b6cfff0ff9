"""NGT's ONNG: a graph with tuned degrees. Its quantised graph needs a tool that PyPI lacks."""

from pathlib import Path
from typing import Any

import ngtpy

from harness.data import Dataset
from harness.libraries.index import CachedIndex, Calls, Index
from harness.tuning import Knobs
from harness.workspace import remove

_MOST_EFFORT = 120


def _epsilon(effort: int) -> float:
    return (effort - 20) / 200


class Onng(CachedIndex):
    """Over float32 vectors, since the wheel is several times slower on float16."""

    package = "ngt"

    def describe(self, k: int, knobs: Knobs) -> str:
        return f"{self.name}; epsilon {_epsilon(knobs.effort):g}"

    def build(self, folder: Path) -> Any:
        plain = str(folder / "plain")
        distance = "Normalized L2" if self.cosine else "L2"
        ngtpy.create(plain, self.data.dim, self.options["edges"], 0, distance)
        index = ngtpy.Index(plain, log_disabled=True)
        index.batch_insert(self.base, num_threads=1)
        index.save()
        index.close()
        degrees = self.options["outgoing"], self.options["incoming"]
        optimizer = ngtpy.Optimizer(*degrees, log_disabled=True)
        # Fitting its own search parameters had not ended after eight minutes on 4,000 rows.
        optimizer.set_processing_modes(
            search_parameter_optimization=False,
            prefetch_parameter_optimization=False,
            accuracy_table_generation=False,
        )
        optimizer.execute(plain, str(folder / "index"))

    def save(self, built: Any, folder: Path) -> None:
        remove(folder / "plain")

    def load(self, folder: Path) -> Any:
        return ngtpy.Index(str(folder / "index"), read_only=True, log_disabled=True)

    def calls(self, k: int, knobs: Knobs) -> Calls:
        index = self.loaded
        index.set(num_of_search_objects=k, epsilon=_epsilon(knobs.effort))

        def batch(queries: Any) -> Any:
            results = ngtpy.BatchResults()
            index.batch_search(queries, results, k, with_distance=False)
            return results.get_ids()

        return Calls(
            batch, lambda query: index.search(query, with_distance=False), single_is_matrix=False
        )


def indexes(data: Dataset) -> list[Index]:
    """Return the degrees that its guide starts from."""
    return [Onng(data, _MOST_EFFORT, edges=50, outgoing=10, incoming=50)]
