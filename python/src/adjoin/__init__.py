"""Nearest-neighbour search and joins: arrays, DataFrames and files in, a pyarrow.Table out.

>>> matches = adjoin.join(offers, "catalog.parquet", k=5, match="country", min_similarity=0.85)
"""

from adjoin._queries import explain, join, join_batches, search
from adjoin._results import Batches, stats
from adjoin._table import Table
from adjoin.errors import (
    AdjoinError,
    AdjoinWarning,
    ConflictError,
    DamagedError,
    ExistsError,
    InputError,
    NotFoundError,
    OptionError,
)

__all__ = [
    "AdjoinError",
    "AdjoinWarning",
    "Batches",
    "ConflictError",
    "DamagedError",
    "ExistsError",
    "InputError",
    "NotFoundError",
    "OptionError",
    "Table",
    "explain",
    "join",
    "join_batches",
    "search",
    "stats",
]
