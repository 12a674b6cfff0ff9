import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from conftest import nearest, normal

import adjoin

pytestmark = pytest.mark.usefixtures("cli")

LEFT, RIGHT = normal(20, seed=1), normal(50)


class Tensor:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array.astype(dtype or self.array.dtype)


class Exporter:
    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


def arrow(m):
    return pa.table({"id": range(len(m)), "v": list(m)})


def polars(m):
    texts = [f"a text too long to be inline {i}" for i in range(len(m))]
    kinds = pl.Series(["a", "b"] * (len(m) // 2), dtype=pl.Categorical)
    return pl.DataFrame({"id": range(len(m)), "text": texts, "kind": kinds, "v": m})


FORMS = {
    "array": lambda m: m,
    "fortran": np.asfortranarray,
    "strided": lambda m: np.repeat(m, 2, axis=1)[:, ::2],
    "big-endian": lambda m: m.astype(">f8"),
    "objects": lambda m: pd.Series(list(m)).to_numpy(),
    "lists": lambda m: m.tolist(),
    "tensor": Tensor,
    "dict": lambda m: {"id": np.arange(len(m)), "v": m},
    "dicts": lambda m: arrow(m).to_pylist(),
    "pandas arrays": lambda m: pd.DataFrame({"id": range(len(m)), "v": list(m)}),
    "pandas lists": lambda m: pd.DataFrame({"v": m.tolist()}).rename_axis("id"),
    "pandas tensors": lambda m: pd.DataFrame({"id": range(len(m)), "v": list(map(Tensor, m))}),
    "pandas series": lambda m: pd.Series(list(m)),
    "polars array": polars,
    "polars list": lambda m: polars(m).cast({"v": pl.List(pl.Float32)}),
    "polars lazy": lambda m: polars(m).lazy(),
    "polars series": lambda m: polars(m)["v"],
    "table": arrow,
    "column": lambda m: arrow(m)["v"],
    "dataset": lambda m: ds.dataset(arrow(m)),
    "reader": lambda m: arrow(m).to_reader(7),
    "stream": lambda m: Exporter(arrow(m)),
    "iterator": lambda m: iter(arrow(m).to_batches(7)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_each_form_on_both_sides(form):
    found = adjoin.join(form(LEFT), form(RIGHT), k=1)
    assert found["id"].to_pylist() == list(range(len(LEFT)))
    assert found["right_id"].to_pylist() == nearest(LEFT, RIGHT)


def test_polars_text_survives():
    found = adjoin.join(LEFT, polars(RIGHT), k=1)
    for name in "text", "kind":
        assert found[name].to_pylist() == polars(RIGHT)[name][nearest(LEFT, RIGHT)].to_list()


def test_an_index_is_kept_if_it_means_something():
    frame = pd.DataFrame({"a": range(20), "v": list(LEFT)})

    def left_columns(left):
        return adjoin.join(left, RIGHT, k=1, select=[]).drop(["_rank", "_distance"]).to_pydict()

    assert list(left_columns(frame)) == ["a"]
    assert list(left_columns(frame.set_index("a", drop=False))) == ["a"]
    assert left_columns(frame[5:7]) == {"index": [5, 6], "a": [5, 6]}
    assert left_columns(frame[5:7].set_axis(pd.Index([1, 0], name="a"))) == {
        "_a": [1, 0],
        "a": [5, 6],
    }


def test_attached_columns():
    labels = [f"row {i}" for i in range(50)]
    found = adjoin.join(LEFT, RIGHT, k=1, with_=labels, left_with={"n": range(20)})
    assert found["value"].to_pylist() == [labels[i] for i in nearest(LEFT, RIGHT)]
    assert found["n"].to_pylist() == list(range(20))
    found = adjoin.join(RIGHT, RIGHT, k=1, with_=labels, left_with=labels, exclude_self=True)
    assert found["value"].to_pylist() == labels != found["right_value"].to_pylist()


def test_empty_sides():
    for empty in LEFT[:0], arrow(LEFT)[:0]:
        assert len(adjoin.join(empty, RIGHT)) == len(adjoin.join(RIGHT, empty)) == 0


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ([[1.0], [1.0, 2.0]], "one length"),
        (["a.parquet"], "not rows of numbers"),
        (None, "NoneType"),
        (np.zeros((2, 3, 4)), "<left ndarray> has the shape"),
        ({"a": [1], "v": LEFT}, "differ in length"),
        (pd.DataFrame({"a": [1, "x"]}), "column 'a'"),
        (iter([]), "empty"),
        (iter([arrow(LEFT), arrow(LEFT).drop("id")]), "columns changed"),
    ],
)
def test_bad_sources(source, words):
    with pytest.raises(adjoin.InputError, match=words):
        adjoin.join(source, RIGHT)


def test_chunks_whose_index_counts_on():
    frame = pd.DataFrame({"a": range(20), "v": list(LEFT)})
    for whole in frame, frame[5:]:
        chunks = (whole[start : start + 5] for start in range(0, len(whole), 5))
        assert adjoin.join(chunks, RIGHT).equals(adjoin.join(whole, RIGHT))


def test_nested_polars_text_survives():
    tags = [[f"a text too long to be inline {i}", "b"] for i in range(50)]
    frame = pl.DataFrame({"tags": tags, "about": [{"tags": t} for t in tags], "v": RIGHT})
    found = adjoin.join(LEFT, frame[3:], k=1)
    for name in "tags", "about":
        assert found[name].to_pylist() == frame[3:][name][nearest(LEFT, RIGHT[3:])].to_list()


def test_awkward_columns_of_a_dict():
    masked = np.ma.array(LEFT.astype(">f4"))
    masked[0, 0] = np.ma.masked
    with pytest.warns(adjoin.AdjoinWarning, match="unusable"):
        found = adjoin.join({"n": np.arange(20, dtype=">i8"), "v": masked}, RIGHT, k=1)
    assert found["n"].to_pylist() == list(range(1, 20))
    with pytest.raises(adjoin.InputError, match="one string"):
        adjoin.join({"land": "de", "v": LEFT[:2]}, RIGHT)
