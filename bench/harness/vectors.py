"""Array types and the little linear algebra that the data needs."""

from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Ids = NDArray[np.int64]
Labels = NDArray[np.int32]
Mask = NDArray[np.bool_]
Distances = NDArray[np.float64]
Metric = Literal["l2", "cosine"]


def normalised(vectors: Vectors) -> Vectors:
    """Scale each row to unit length."""
    unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit


def cluster_labels(vectors: Vectors, count: int, seed: int) -> Labels:
    """Label each row with the nearest of `count` spherical k-means centres."""
    rng = np.random.default_rng(seed)
    sample = normalised(vectors[rng.permutation(len(vectors))[:20_000]])
    centres = sample[:count]
    for _ in range(25):
        nearest = (sample @ centres.T).argmax(axis=1)
        centres = normalised(np.stack([sample[nearest == c].sum(axis=0) for c in range(count)]))
    labels: Labels = (vectors @ centres.T).argmax(axis=1).astype(np.int32)
    return labels


def list_column(vectors: NDArray[np.floating]) -> pa.ListArray:
    """Turn a matrix into an Arrow list column of the same element type."""
    offsets = np.arange(len(vectors) + 1, dtype=np.int32) * vectors.shape[1]
    return pa.ListArray.from_arrays(offsets, pa.array(vectors.ravel()))


def read_vectors(file: Path) -> Vectors:
    """Read the column emb of a Parquet file."""
    column = pq.read_table(file, columns=["emb"])["emb"].combine_chunks()
    return np.array(column.flatten().to_numpy(), np.float32).reshape(len(column), -1)
