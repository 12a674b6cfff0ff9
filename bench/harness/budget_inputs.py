"""The files and tables of the budget suite, at one size. Each is made when it is first used."""

import os
import shutil
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import client, synthetic
from harness.vectors import Vectors, list_column

DIM = 256
NARROW_DIM = 4
TEXT_BYTES = 2_000
LONG_TEXT_BYTES = 30_000
GROUP_ROWS = 50_000


class Inputs:
    """Inputs that are `scale` times the usual size."""

    def __init__(self, folder: Path, scale: int) -> None:
        self.folder = folder
        self.scale = scale
        self.rng = np.random.default_rng(scale)
        self.scratch = folder / "case"
        """What one case writes. It is emptied for the next."""

    def new_path(self, suffix: str = "") -> Path:
        """Return an unused name that lasts for one case."""
        self.scratch.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self.scratch)) / f"data{suffix}"

    def rows(self, vectors: Vectors, first_id: int = 0, **columns: Any) -> pa.Table:
        """Return an id, the given columns and the vectors."""
        ids = np.arange(first_id, first_id + len(vectors))
        return pa.table({"id": ids, **columns, "v": list_column(vectors)})

    def narrow(self, count: int, first_id: int = 0, **columns: Any) -> pa.Table:
        """Return rows whose vectors cost little to search."""
        return self.rows(synthetic.normal(self.rng, count, NARROW_DIM), first_id, **columns)

    def texts(self, count: int, size: int) -> pa.Array:
        """Return random hexadecimal texts of a size, which do not compress."""
        offsets = np.arange(count + 1, dtype=np.int32) * size
        content = self.rng.bytes(count * size // 2).hex().encode()
        return pa.StringArray.from_buffers(count, pa.py_buffer(offsets), pa.py_buffer(content))

    def save(self, rows: pa.Table, name: str = "", **options: Any) -> Path:
        """Write Parquet as pyarrow does by default. A file with a name is kept for later cases."""
        path = self.folder / f"{name}.parquet" if name else self.new_path(".parquet")
        pq.write_table(rows, path, **{"row_group_size": GROUP_ROWS, **options})
        return path

    def copy(self, table: Path) -> Path:
        """Return a copy of a table for one case to change."""
        return shutil.copytree(table, self.new_path(), copy_function=os.link)

    def _imported(self, source: Path) -> Path:
        table = source.with_suffix("")
        client.adjoin("import", source, table, "--quiet")
        return table

    def _indexed(self, table: Path) -> Path:
        indexed = shutil.copytree(table, f"{table}-indexed", copy_function=os.link)
        client.adjoin("index", indexed, "--quiet")
        return Path(indexed)

    def clustered(self, count: int, dim: int = DIM, draw: int = 0) -> pa.Table:
        """Return rows around the same centres for each draw."""
        return self.rows(np.concatenate(list(synthetic.clustered(count, dim, seed=0, draw=draw))))

    @cached_property
    def vectors(self) -> Path:
        """A file of 40,000 embeddings, or 41 MB, at the usual size."""
        rows = self.clustered(40_000 * self.scale)
        return self.save(rows, "vectors", use_dictionary=False, compression="none")

    @cached_property
    def table(self) -> Path:
        """The vectors as a table."""
        return self._imported(self.vectors)

    @cached_property
    def indexed(self) -> Path:
        """The table with an index."""
        return self._indexed(self.table)

    @cached_property
    def keys(self) -> Path:
        """A file of 500,000 distinct ids at the usual size."""
        return self.save(self.narrow(500_000 * self.scale), "keys", use_dictionary=False)

    @cached_property
    def keys_table(self) -> Path:
        """The keys as a table."""
        return self._imported(self.keys)

    @cached_property
    def wide_rows(self) -> pa.Table:
        """20,000 rows with 2 KB of text each at the usual size."""
        count = 20_000 * self.scale
        return self.narrow(count, text=self.texts(count, TEXT_BYTES))

    @cached_property
    def wide(self) -> Path:
        """The wide rows as a file, without a page index."""
        return self.save(self.wide_rows, "wide")

    @cached_property
    def wide_paged(self) -> Path:
        """The wide rows as a file with a page index."""
        return self.save(self.wide_rows, "wide-paged", write_page_index=True)

    @cached_property
    def wide_table(self) -> Path:
        """The wide rows as a table with an index."""
        return self._indexed(self._imported(self.wide))

    @cached_property
    def widening_rows(self) -> pa.Table:
        """30,000 rows without text and then 1,200 with 30 KB each, at the usual size."""
        empty = pa.repeat("", 30_000 * self.scale)
        texts = pa.concat_arrays([empty, self.texts(1_200 * self.scale, LONG_TEXT_BYTES)])
        return self.narrow(len(texts), text=texts)

    @cached_property
    def widening(self) -> Path:
        """The widening rows as a file of one row group."""
        rows = self.widening_rows
        return self.save(rows, "widening", row_group_size=len(rows))

    @cached_property
    def few(self) -> Path:
        """A file of 2,000 narrow rows at any size."""
        return self.save(self.narrow(2_000), "few")
