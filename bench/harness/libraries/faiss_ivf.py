"""Faiss's tuned builds, as indexes like the other libraries'."""

from typing import Any

import faiss
import numpy as np

from harness import faiss_tuning
from harness.faiss_index import IVF_SLICE, Faiss, Recipe, Setting
from harness.libraries.index import Calls, Index
from harness.tuning import MAX_BEAM, Knobs
from harness.vectors import Vectors


class FaissIndex(Index):
    """It leaves building and caching to `Faiss`."""

    def __init__(self, peer: Faiss, recipe: Recipe) -> None:
        super().__init__(peer.data, recipe.nlist or MAX_BEAM, recipe=recipe)
        self._peer = peer
        self._recipe = recipe
        self.rescored_name = "k_factor" if recipe.nlist else ""

    def describe(self, k: int, knobs: Knobs) -> str:
        return str(Setting(self._recipe, *knobs))

    @property
    def build_seconds(self) -> float:
        return self._peer.build_seconds(self._recipe)

    @property
    def bytes(self) -> int:
        return self._peer.bytes(self._recipe)

    def calls(self, k: int, knobs: Knobs) -> Calls:
        index = self._peer.configured(Setting(self._recipe, *knobs))

        def batch(queries: Vectors) -> Any:
            slices = np.split(queries, range(IVF_SLICE, len(queries), IVF_SLICE))
            return np.concatenate([index.search(part, k)[1] for part in slices])

        # A single query goes past the wrapper, which would check it and make new arrays.
        distances, ids = np.empty(k, np.float32), np.empty(k, np.int64)
        address = faiss.swig_ptr

        def single(query: Vectors) -> Any:
            index.search_c(1, address(query), k, address(distances), address(ids))
            return ids.copy()

        return Calls(batch, single)


def indexes(peer: Faiss, family: faiss_tuning.Family) -> list[Index]:
    """Return the builds that won at the main target, and the one with the longest codes."""
    recipes = [setting.recipe for setting in faiss_tuning.finalists(peer, family)]
    return [FaissIndex(peer, recipe) for recipe in dict.fromkeys([*recipes, family.start])]
