"""What a call from Python costs, which Adjoin, called from Go, does not pay."""

import time
from functools import cache

import hnswlib
import numpy as np


@cache
def call_seconds(dim: int) -> float:
    """Return the least time of a search in an index of one row, all of which counts as Python's."""
    calls = 2000
    index = hnswlib.Index("l2", dim)
    index.init_index(1)
    query = np.zeros((1, dim), np.float32)
    index.add_items(query)

    def search(queries: object) -> object:
        return index.knn_query(queries, 1, 1)[0]

    def timed() -> float:
        start = time.perf_counter()
        _ = [search(query) for _ in range(calls)]
        return (time.perf_counter() - start) / calls

    return min(timed() for _ in range(5))
