"""The graph index from the command line, on a table where the planner itself chooses to walk."""

import json
from pathlib import Path

import numpy as np
from conftest import LARGEST_SHORTFALL, normal, save, vectors

ROWS = 12_000


def test_a_graph_walks_explains_and_replays(adjoin):
    # Few true dimensions, so that codes estimate well, and too many for a few partitions to do.
    points = (normal(ROWS + 400, 20) @ normal(20, 256, 1)).astype(np.float16)
    rows, queries = points[:ROWS].astype(np.float32), points[ROWS:].astype(np.float32)
    save("a.parquet", id=range(ROWS), v=vectors(points[:ROWS]))
    save("q.parquet", v=vectors(queries))
    adjoin("import", "a.parquet", "t")
    adjoin.fails("index", "t", "--kind", "graph", "--lean", code=2, saying=["cannot be lean"])
    adjoin("index", "t", "--kind", "graph", "--memory", "16MiB")

    search = ("search", "t", "--queries", "q.parquet")
    found = adjoin.table(*search, "--stats", "s.json")
    assert json.loads(Path("s.json").read_text())["settings"]["way"] == "graph"
    truth = np.argsort((rows**2).sum(axis=1) - 2 * queries @ rows.T, axis=1)[:, :10]
    ids = found["id"].to_numpy().reshape(-1, 10)
    assert (ids[:, :, None] == truth[:, None]).any(axis=2).mean() >= 0.95 - LARGEST_SHORTFALL
    assert adjoin.table(*search, "--settings", "s.json", "--threads", 1) == found

    assert b"graph: walking costs about" in adjoin(*search, "--explain")
    assert b"partitions: no walk is known" in adjoin(*search, "-k", 200, "--explain")
    assert b"partitions: nprobes and refine" in adjoin(*search, "--nprobes", 3, "--explain")
