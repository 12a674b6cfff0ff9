"""Binary arrays, compression, folders and attached columns, with NumPy as the oracle."""

import gzip
import os
import pickle
import threading
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather as feather
import pytest
from conftest import normal, save, vectors


def matrix(table, column="vector"):
    values = table[column].combine_chunks().flatten().to_numpy()
    return values.reshape(len(table), -1)


def assert_reads(adjoin, expected, *args, **kwargs):
    table = adjoin.table("export", *args, **kwargs)
    assert table.column_names == ["id", "vector"]
    assert table["id"].to_pylist() == list(range(len(expected)))
    np.testing.assert_array_equal(matrix(table), expected)
    return table


def flat(values, layout):
    if layout.endswith("bin"):
        return np.array(values.shape, "<i4").tobytes() + values.tobytes()
    return b"".join(np.int32(len(row)).tobytes() + row.tobytes() for row in values)


@pytest.mark.parametrize("order", "CF")
def test_npy_types_and_orders(adjoin, order):
    for code in ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]:
        for endian in "<>":
            values = normal(9, 19) * 30
            values = (abs(values) if code[0] == "u" else values).astype(endian + code, order=order)
            np.save("a.npy", values)
            table = assert_reads(adjoin, values, "a.npy")
            assert code[0] != "f" or matrix(table).dtype == np.dtype(code)


def test_npy_versions_and_shapes(adjoin):
    values = normal(5, 3)
    for version in (1, 0), (2, 0), (3, 0):
        with Path("a").open("wb") as file:
            np.lib.format.write_array(file, values, version)
        assert_reads(adjoin, values, "a")
    for saved in values[:, None], np.asfortranarray(values[:, None]), values[:, :, None]:
        np.save("a.npy", saved)
        assert_reads(adjoin, values, "a.npy")
    for save_one, name in (np.save, "a.npy"), (np.savez, "a.npz"):
        save_one(name, values[0])
        assert adjoin.table("export", name)[1].to_pylist() == [values[0].tolist()]
    np.save("a.npy", values[:0])
    assert len(adjoin.table("export", "a.npy")) == 0


def test_many_batches(adjoin):
    values = normal(70_000, 33)
    np.save("f.npy", np.asfortranarray(values))
    Path("a.fvecs").write_bytes(flat(values, "fvecs"))
    assert_reads(adjoin, values, "f.npy")
    save("m.parquet", n=range(len(values)))
    table = adjoin.table("export", "a.fvecs", "--with", "m.parquet")
    assert table["n"].equals(table["id"])
    np.testing.assert_array_equal(matrix(table), values)


@pytest.mark.parametrize("savez", [np.savez, np.savez_compressed])
def test_npz(adjoin, savez):
    a, b = normal(3, 4), np.asfortranarray(normal(3, 2, 1).astype("f2"))
    others = {
        "name": ["007", "日本", ""],
        "big": [2**63 - 1, 0, -1],
        "ok": [True, False, True],
        "price": [0.1, 2.0, -3.0],
    }
    savez("a.npz", a=a, b=b, raw=np.array([b"x", b"yz", b""]), model="m", mean=a[0], **others)
    table = adjoin.table("export", "a.npz")
    assert '"model"' in adjoin.stderr and '"mean"' in adjoin.stderr
    expected = {"id": [0, 1, 2], "a": a.tolist(), "b": b.tolist(), "raw": ["x", "yz", ""]}
    assert table.to_pydict() == expected | others
    adjoin.fails("join", "a.npz", "a.npz", "-q", code=2, saying=["several vector columns"])

    savez("a.npz", train=a, test=a[:2], id=["x", "y"], notes=np.array([{}, {}]))
    adjoin.fails("export", "a.npz", saying=["train [3 4]", "--arrays"])
    adjoin.fails("export", "a.npz", "--arrays", "test,notes", saying=["pickled", '"notes"'])
    adjoin.fails("export", "a.npz", "--arrays", "train,id", saying=["not 3 rows"])
    adjoin.fails("export", "a.npz", "--arrays", "nope", code=2, saying=["train, test"])
    sides = "--arrays", "train", "--left-arrays", "test,id"
    pairs = adjoin.table("join", "a.npz", "a.npz", "-k", 1, *sides)
    assert (pairs["id"].to_pylist(), pairs["right_id"].to_pylist()) == (["x", "y"], [0, 1])


def test_npz_checksum(adjoin):
    values = normal(3, 4)
    np.savez("a.npz", a=values)
    Path("b.npz").write_bytes(Path("a.npz").read_bytes().replace(values[1].tobytes(), bytes(16)))
    adjoin.fails("export", "b.npz", saying=["b.npz", "checksum"])


def test_benchmark_formats(adjoin):
    types = {"fvecs": "f4", "ivecs": "i4", "bvecs": "u1"}
    types |= {"fbin": "f4", "ibin": "i4", "u8bin": "u1", "i8bin": "i1"}
    for layout, code in types.items():
        values = np.random.default_rng(0).integers(-99, 99, (7, 640)).astype(code)
        content = flat(values, layout)  # 640 starts as a pickle does
        Path(f"a.{layout}").write_bytes(content)
        assert_reads(adjoin, values, f"a.{layout}")
        if layout.endswith("8bin"):
            adjoin("export", "-", stdin=content, code=1)
            assert "--input-format" in adjoin.stderr
            assert_reads(adjoin, values, "-", "--input-format", layout, stdin=content)
        else:
            assert_reads(adjoin, values, "-", stdin=content)
    values = np.ones((0x088B1F, 1), "u1")  # the count starts as gzip does
    Path("a.u8bin").write_bytes(flat(values, "u8bin"))
    assert_reads(adjoin, values, "a.u8bin")


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_binary_word2vec(adjoin, end):
    values, tokens = normal(4, 10), ['"', ",", "naïve", "007"]
    rows = (t.encode() + b" " + v.tobytes() + end for t, v in zip(tokens, values, strict=True))
    Path("w.bin").write_bytes(b"4 10\n" + b"".join(rows))
    table = adjoin.table("export", "w.bin")
    assert table.to_pydict() == {"id": tokens, "vector": values.tolist()}


def test_any_format_compressed_piped_or_misnamed(adjoin):
    values = normal(6, 4)
    np.save("a.npy", np.asfortranarray(values))
    np.savez("a.npz", vector=values)
    Path("a.fvecs").write_bytes(flat(values, "fvecs"))
    save("a.parquet", id=range(6), vector=vectors(values))
    feather.write_feather(pa.table({"id": range(6), "vector": vectors(values)}), "a.arrow")
    Path("a.json").write_text(str(values.tolist()))
    zipped = gzip.compress(Path("a.json").read_bytes())
    assert_reads(adjoin, values, "-", stdin=zipped)
    Path("cut").write_bytes(zipped[:-3])
    adjoin.fails("export", "cut", saying=["cut", "truncated"])
    os.mkfifo("fifo")
    for name in "a.npy", "a.npz", "a.fvecs", "a.parquet", "a.arrow":
        plain = Path(name).read_bytes()
        halves = gzip.compress(plain[:50]) + gzip.compress(plain[50:])
        for content in plain, halves, pa.compress(plain, "zstd", asbytes=True):
            Path("misnamed.csv").write_bytes(content)
            assert_reads(adjoin, values, "misnamed.csv")
            assert_reads(adjoin, values, "-", stdin=content)
            Path("cut").write_bytes(content[:-3])
            adjoin.fails("export", "cut", saying=["cut", "truncated"])
        threading.Thread(target=Path("fifo").write_bytes, args=[plain], daemon=True).start()
        assert_reads(adjoin, values, "fifo")


def test_folders_count_rows_across_files_and_skip_strays(adjoin):
    values = normal(9, 4)
    Path("d").mkdir()
    np.save("d/part1.npy", values[:2])
    np.save("d/part10.npy", values[2:5])
    Path("d/part2.fvecs.gz").write_bytes(gzip.compress(flat(values[5:], "fvecs")))
    for stray in "README.md", "LICENSE", "dataset_info.json", "_SUCCESS", "make.py":
        Path("d", stray).write_text('{"rows": 9}')
    for source in "d", "d/*":
        assert_reads(adjoin, values, source)
        assert "README.md" in adjoin.stderr and "dataset_info.json" in adjoin.stderr
    np.save("d/part3.npy", values)
    np.save("d/part20.npy", values)
    adjoin("export", "d/*.npy")
    assert "part20.npy come before those of part3.npy" in adjoin.stderr
    np.save("d/part4.npy", normal(1, 5))
    adjoin.fails("import", "d", "t", "-q", saying=["5 values"])


def test_attached_columns(adjoin):
    values = normal(3, 4)
    np.save("a.npy", values)
    Path("a.npy.gz").write_bytes(gzip.compress(Path("a.npy").read_bytes()))
    Path("title.txt").write_bytes('\ufeffa, "b"\r\n\r\n007'.encode())
    np.save("label.npy", [7, 8, 9])
    np.save("id.npy", ["x", "y", "z"])
    save("m.parquet", id=[5, 6, 7], n=[1, 2, 3])
    Path("m.csv").write_text("ID;n\n007;1,5\n008;2\n009;3\n")
    Path("m.jsonl").write_text('{"n": 1}\n{"n": 2}\n{}\n')
    for name, expected in {
        "m.csv": {"ID": ["007", "008", "009"], "n": [1.5, 2, 3]},
        "m.jsonl": {"id": [0, 1, 2], "n": [1, 2, None]},
        "title.txt": {"id": [0, 1, 2], "title": ['a, "b"', "", "007"]},
        "label.npy": {"id": [0, 1, 2], "label": [7, 8, 9]},
        "id.npy": {"id": ["x", "y", "z"]},
        "m.parquet": {"id": [5, 6, 7], "n": [1, 2, 3]},
    }.items():
        table = adjoin.table("export", "a.npy", "--with", name)
        assert table.to_pydict() == expected | {"vector": values.tolist()}
    for rows in 0, 2, 4:
        save("other.parquet", n=pa.array(range(rows), pa.int64()))
        for name in "a.npy", "a.npy.gz":
            saying = ["has 3 rows", f"other.parquet has {rows}"]
            adjoin.fails("import", name, "t", "--with", "other.parquet", saying=saying)
    adjoin("import", "a.npy", "t", "--with", "id.npy")
    pairs = adjoin.table("join", "a.npy", "t", "--left-with", "label.npy", "-k", 1).to_pydict()
    assert (pairs["label"], pairs["right_id"]) == ([7, 8, 9], ["x", "y", "z"])
    adjoin.fails("export", "a.npy", "--with", "m.parquet", "-o", "m.parquet", code=2)
    adjoin.fails("import", "a.npy", "u", "--in-place", code=2)


def test_self_join(adjoin):
    values = normal(30, 4)
    distances = np.linalg.norm(values[:, None] - values, axis=2)
    np.save("a.npy", values)
    np.save("id.npy", np.arange(30) + 100)
    np.savetxt("a.csv", values, delimiter=",")
    for first, args in [
        (0, ["a.cs*", "a.csv"]),
        (0, ["a.npy", "a.npy"]),
        (0, ["a.np*", "a.npy"]),
        (0, ["-", "-"]),
        (100, ["a.npy", "a.npy", "--with", "id.npy"]),
        (100, ["a.npy", "a.npy", "--with", "id.npy", "--left-with", "id.npy"]),
    ]:
        stdin = Path("a.npy").read_bytes()
        pairs = adjoin.table("join", *args, "-k", 1, "--exclude-self", stdin=stdin)
        assert pairs["id"].to_pylist() == list(range(first, first + 30))
        assert pairs["right_id"].to_pylist() == list(distances.argsort()[:, 1] + first)


def test_refusals_say_what_to_do(adjoin):
    values = normal(3, 4)
    for saved, saying in [
        (np.array([[1.0], [1.0, 2.0]], dtype=object), "np.stack"),
        (np.zeros(2, [("a", "f4")]), "np.savez"),
        (values.astype("c8"), "astype"),
        (values.reshape(3, 2, 2), "reshape"),
        (np.array([[1, 2**53 + 1]]), "too large"),
        (np.float32(1), "single value"),
    ]:
        np.save("a.npy", saved)
        adjoin.fails("export", "a.npy", saying=["a.npy", saying])
    with Path("a.npy").open("wb") as file:
        np.save(file, values)
        np.save(file, values)
    adjoin.fails("export", "a.npy", saying=["goes on after the 3 rows"])
    for protocol in 0, 2, 3, 4, 5:
        Path("a.npy").write_bytes(pickle.dumps(values, protocol))
        adjoin.fails("export", "a.npy", saying=["pickle", "np.save"])
    with zipfile.ZipFile("a.pt", "w") as archive:
        archive.writestr("a/data.pkl", pickle.dumps([]))
    adjoin.fails("export", "a.pt", saying=["PyTorch", "np.save"])
    Path("a.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
    adjoin.fails("export", "a.h5", saying=["HDF5", "np.save"])
    adjoin.fails("export", "a.h5", "--input-format", "h5", code=2, saying=["fvecs"])


@pytest.mark.skipif("ADJOIN_TEST_DATA" not in os.environ, reason="needs third-party files")
def test_published_files(adjoin):
    paths = list(Path(os.environ["ADJOIN_TEST_DATA"]).rglob("*.[fi]vecs"))
    assert len(paths) >= 2
    for path in paths:
        words = np.fromfile(path, "<i4")
        values = words.reshape(-1, words[0] + 1)[:, 1:]
        assert_reads(adjoin, values.view("<f4") if path.suffix == ".fvecs" else values, path)
