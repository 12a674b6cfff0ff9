"""The rows of a corpus in PostgreSQL."""

from collections.abc import Iterator

import numpy as np

from harness.corpus import Corpus
from harness.postgres import Postgres


def load(server: Postgres, corpus: Corpus) -> None:
    """Create `items`, with its vectors inline and a B-tree on the filter column."""
    server.sql(
        "CREATE EXTENSION IF NOT EXISTS vector",
        "CREATE EXTENSION IF NOT EXISTS pg_prewarm",
        f"CREATE TABLE items (id bigint, u float8, emb vector({corpus.dim}) STORAGE PLAIN)",
        "COPY items FROM STDIN (FORMAT binary, FREEZE)",
        "CREATE INDEX by_u ON items (u)",
        "ANALYZE items (id, u)",
        stdin=_binary_copy(corpus),
    )


def _binary_copy(corpus: Corpus) -> Iterator[bytes]:
    yield b"PGCOPY\n\xff\r\n\0" + bytes(8)
    layout = np.dtype(f">i2, >i4, >i8, >i4, >f8, >i4, >i2, >i2, ({corpus.dim},)>f4")
    for ids, vectors in corpus.chunks():
        # The number of fields, then each after its size. A vector starts with its length and a 0.
        fields = [3, 8, np.arange(ids.start, ids.stop), 8, corpus.u[ids]]
        fields += [4 + 4 * corpus.dim, corpus.dim, 0, vectors]
        rows = np.empty(len(vectors), layout)
        for place, values in enumerate(fields):
            rows[f"f{place}"] = values
        yield rows.tobytes()
    yield b"\xff\xff"
