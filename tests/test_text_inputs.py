"""Text as pandas, NumPy and pyarrow write it gives what clean Parquet gives."""

import csv
import gzip
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest
from conftest import normal, save, vectors

MATRIX = normal(40, 24)
COLUMNS = {
    "sku": [f"{i:03}" for i in range(40)],
    "big": [2**53 + i for i in range(40)],
    "text": ["null", 'a "b", c;\nd', "nan", "Café 東京"] * 10,
    "price": [i + 0.25 for i in range(40)],
    "ok": [True, False] * 20,
}


def frame(spell=np.ndarray.tolist):
    return pd.DataFrame({**COLUMNS, "embedding": [spell(row) for row in MATRIX]})


def wide():
    return pd.DataFrame(COLUMNS).join(pd.DataFrame(MATRIX).add_prefix("embedding_"))


def printed(row):
    return np.array2string(row, floatmode="unique")


def postgres(row):
    return "{" + ",".join(map(str, row)) + "}"


TABLES = {
    "csv": lambda p: frame().to_csv(p),
    "tsv": lambda p: frame().to_csv(p, sep="\t", index=False, encoding="utf-16"),
    "all quoted": lambda p: frame().to_csv(p, quoting=csv.QUOTE_ALL, encoding="utf-8-sig"),
    "printed arrays": lambda p: frame(printed).to_csv(p),
    "NumPy scalars": lambda p: frame(list).to_csv(p),
    "braces": lambda p: frame(postgres).to_csv(p, sep="|"),
    "wide": lambda p: wide().to_csv(p),
    "decimal commas": lambda p: wide().to_csv(p, sep=";", decimal=",", lineterminator="\r\n"),
    "pyarrow": lambda p: pyarrow.csv.write_csv(pa.Table.from_pandas(wide()), p),
    "json lines": lambda p: frame().to_json(p, orient="records", lines=True, double_precision=15),
    "json strings": lambda p: frame(printed).to_json(p, orient="records", indent=2),
    "json columns": lambda p: Path(p).write_text(json.dumps(frame().to_dict("list"))),
    **{
        f"json {orient}": lambda p, o=orient: frame().to_json(p, orient=o, double_precision=15)
        for orient in (None, "index", "split", "table")
    },
}

MATRICES = {
    "savetxt": lambda p: np.savetxt(p, MATRIX, header="made by a model"),
    "savetxt commas": lambda p: np.savetxt(p, MATRIX, delimiter=","),
    "numbered header": lambda p: pd.DataFrame(MATRIX).to_csv(p, index=False),
    "header and index": lambda p: pd.DataFrame(MATRIX).to_csv(p),
    "lone id": lambda p: pd.DataFrame(MATRIX).to_csv(p, header=False),
    "json": lambda p: Path(p).write_text(json.dumps(MATRIX.tolist(), indent=1)),
    "to_json": lambda p: pd.DataFrame(MATRIX).to_json(p, double_precision=15),
}


@pytest.mark.parametrize("spelling", TABLES)
def test_tables(adjoin, spelling):
    TABLES[spelling]("saved")
    save("clean.parquet", **COLUMNS, embedding=vectors(MATRIX))
    assert adjoin.table("export", "saved").equals(adjoin.table("export", "clean.parquet"))


@pytest.mark.parametrize("spelling", MATRICES)
def test_matrices(adjoin, spelling):
    MATRICES[spelling]("saved")
    got = adjoin.table("export", "-", stdin=Path("saved").read_bytes())
    assert got.to_pydict() == {"id": list(range(40)), "vector": MATRIX.tolist()}


def test_join_equals_parquet(adjoin):
    frame().to_csv("saved.csv.gz")
    save("clean.parquet", **COLUMNS, embedding=vectors(MATRIX))
    want = adjoin.table("join", "clean.parquet", "clean.parquet", "-k", 3)
    assert adjoin.table("join", "saved.csv.gz", "saved.csv.gz", "-k", 3).equals(want)


def test_dates_and_lists(adjoin):
    Path("a.jsonl").write_text(
        '{"day":"1969-12-31","at":"2024-01-02 03:04:05+01:00","tags":["a"],"n":[1,2],"v":[0.5]}\n'
    )
    (row,) = adjoin.table("export", "a.jsonl").to_pylist()
    assert (str(row["day"]), str(row["at"])) == ("1969-12-31", "2024-01-02 02:04:05+00:00")
    assert (row["tags"], row["n"], row["v"]) == (["a"], [1, 2], [0.5])


def test_a_folder_has_one_schema(adjoin):
    Path("parts").mkdir()
    Path("parts/a.csv").write_text("n,v\n1,[0.5 1]\n")
    Path("parts/b.csv").write_text("n,v\n0.5,\n")
    assert adjoin.table("export", "parts").to_pydict() == {"n": [1, 0.5], "v": [[0.5, 1], None]}


def test_elided_arrays_are_refused(adjoin):
    pd.DataFrame({"embedding": list(normal(2, 1536))}).to_csv("a.csv")
    adjoin.fails("export", "a.csv", saying=["a.csv, line 2", '"embedding"', ".tolist()"])


def test_a_flag_settles_an_ambiguity(adjoin):
    Path("a.csv").write_text("price;v\n1,234;[1 2]\n")
    adjoin.fails("export", "a.csv", saying=["line 2", "--decimal"])
    assert adjoin.table("export", "a.csv", "--decimal", ",")["price"].to_pylist() == [1.234]


@pytest.mark.skipif("ADJOIN_TEST_DATA" not in os.environ, reason="needs third-party files")
def test_public_files(adjoin):
    data = Path(os.environ["ADJOIN_TEST_DATA"])
    glove, sift = data / "glove.6B.100d.sample.txt.gz", data / "siftsmall/sift128_base_10k.csv.gz"
    words = [line.split() for line in gzip.decompress(glove.read_bytes()).decode().splitlines()]
    pairs = [line.split(b":") for line in gzip.decompress(sift.read_bytes()).splitlines()]
    for path, ids, matrix in [
        (glove, [w[0] for w in words], [w[1:] for w in words]),
        (sift, [int(p[0]) for p in pairs], [json.loads(p[1]) for p in pairs]),
        (data / "wide_384.csv", list(range(6)), pd.read_csv(data / "wide_384.csv")),
    ]:
        want = {"id": ids, "vector": np.array(matrix, dtype=np.float32).tolist()}
        assert adjoin.table("export", path).to_pydict() == want
