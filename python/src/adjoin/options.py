"""The options of each call: the command line's flags, with underscores. None leaves one unset."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

# A path or URI, a Table, an array, a DataFrame, or Arrow data: see docs/python.md.
Source: TypeAlias = object
# A list of names, or one string with commas between them.
Names: TypeAlias = str | Sequence[str]
RowIds: TypeAlias = Iterable[int] | str | os.PathLike[str]
Metric: TypeAlias = Literal["l2", "cosine", "dot"]
Params: TypeAlias = Mapping[str, object]


class Resources(TypedDict, total=False):
    """What the program may use. A size is a number of bytes, or text such as "512MiB"."""

    threads: int | None
    memory: int | str | None
    cache_dir: str | os.PathLike[str] | None
    cache_size: int | str | None
    max_read: int | str | None
    max_gap: int | str | None
    max_requests: int | None
    # The default shows the progress of long jobs in terminals and notebooks.
    progress: bool | None


class TableOptions(Resources, total=False):
    """The resources of all that a Table does, and how its worker follows versions."""

    prewarm: bool | None
    refresh: str | None


class ReadOptions(Resources, total=False):
    """How to read a source."""

    with_: Source
    input_format: str | None
    arrays: Names | None
    delimiter: str | None
    header: str | int | None
    decimal: str | None
    encoding: str | None
    vector_columns: Names | None
    text_columns: Names | None


class ImportOptions(ReadOptions, total=False):
    """The options of Table.import_."""

    mode: Literal["create", "append", "upsert", "overwrite"] | None
    key: Names | None
    in_place: bool | None


class IndexOptions(Resources, total=False):
    """The options of Table.index."""

    on: str | None
    metric: Metric | None
    kind: Literal["rq", "flat", "sq", "pq", "hnsw"] | None
    bits: int | None
    partitions: int | None
    lean: bool | None


class NearestOptions(TypedDict, total=False):
    """Which rows to find, and how. A Table's worker takes these."""

    k: int | None
    on: str | None
    metric: Metric | None
    select: Names | None
    version: int | str | None
    where: str | None
    params: Params | None
    filter_mode: Literal["pre", "post"] | None
    allow_rows: RowIds | None
    block_rows: RowIds | None
    min_distance: float | None
    max_distance: float | None
    min_similarity: float | None
    recall: float | None
    exact: bool | None
    nprobes: int | None
    max_nprobes: int | None
    refine: int | None


class QueryOptions(NearestOptions, ReadOptions, total=False):
    """What searches and joins share. The queries are the left side."""

    prewarm: bool | None
    left_on: str | None
    left_with: Source
    left_input_format: str | None
    left_arrays: Names | None
    left_delimiter: str | None
    left_header: str | int | None
    left_decimal: str | None
    left_encoding: str | None
    left_vector_columns: Names | None
    left_text_columns: Names | None


class SearchOptions(QueryOptions, total=False):
    """The options of a search."""

    like: str | None


class JoinOptions(QueryOptions, total=False):
    """The options of a join."""

    left_select: Names | None
    how: Literal["inner", "left"] | None
    match: str | Sequence[str | tuple[str, str]] | Mapping[str, str] | None
    exclude_self: bool | None
    unique_pairs: bool | None
    audit: Literal["auto", "on", "off"] | None
    # The statistics of an earlier join, or the path of a file of them.
    settings: Mapping[str, Any] | str | os.PathLike[str] | None


class ExportOptions(Resources, total=False):
    """The options of Table.export."""

    select: Names | None
    version: int | str | None
    where: str | None
    params: Params | None
