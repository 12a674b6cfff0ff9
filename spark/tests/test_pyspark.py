"""PySpark with the packaged jar, checked against NumPy and pyarrow. `make test-spark` runs it."""

import subprocess
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

REPO = Path(__file__).resolve().parents[2]


def unit(table):
    matrix = np.array(table["embedding"].to_pylist(), np.float64)
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def test_example(tmp_path):
    jar, example = REPO / "spark/target/adjoin-spark.jar", REPO / "examples/spark/join.py"
    command = ["spark-submit", "--master", "local[2]", "--jars", jar, example, tmp_path]
    run = subprocess.run(command, cwd=tmp_path, text=True, stdout=subprocess.PIPE, check=False)
    shown = run.stdout  # spark-submit puts Python's errors here too
    assert run.returncode == 0, shown

    queries = pq.read_table(REPO / "examples/queries.parquet")
    definitions = pq.read_table(REPO / "examples/definitions.parquet")
    asked, words = queries["word"].to_pylist(), np.array(definitions["word"].to_pylist())
    similarity = unit(queries) @ unit(definitions).T
    assert words[similarity[0].argmax()] in shown

    similarity[:, np.char.str_len(words) <= 8] = -1
    best = np.argsort(-similarity)[:, :3]
    expected = {
        (query, word) for query, row in zip(asked, best, strict=True) for word in words[row]
    }
    pairs = pq.read_table(tmp_path / "pairs").to_pylist()
    assert len(pairs) == 3 * len(asked)
    assert all(len(pair["word"]) > 8 for pair in pairs)
    assert np.mean([(pair["query"], pair["word"]) in expected for pair in pairs]) >= 0.94
