"""What other tools, spreadsheets, terminals and shells make of the program's output."""

import csv
import datetime
import io
import os
import pty
import re
import subprocess
import termios
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from conftest import normal, save, vectors

ROWS = pa.table(
    {
        "id": [2**53 + 1, -2, 3],
        "text": ['a "b", c', "two\nlines", "日本; x"],
        "price": [-0.1, None, 1e300],
        "ok": [True, False, True],
        "v": vectors(normal(3, 4)),
    }
)
READERS = {
    "parquet": (pq.read_table, pd.read_parquet),
    "arrow": (pyarrow.feather.read_table, pd.read_feather),
    "jsonl": (pyarrow.json.read_json, lambda p: pd.read_json(p, lines=True, precise_float=True)),
    "csv": (pyarrow.csv.read_csv, pd.read_csv),
}


@pytest.mark.parametrize("extension", READERS)
@pytest.mark.parametrize("reader", ["pyarrow", "pandas", "adjoin"])
def test_output_reads_back(adjoin, extension, reader):
    pq.write_table(ROWS, "a.parquet")
    path = f"out.{extension}"
    adjoin("export", "a.parquet", "-o", path)
    table = {
        "pyarrow": lambda: READERS[extension][0](path),
        "pandas": lambda: pa.Table.from_pandas(READERS[extension][1](path)),
        "adjoin": lambda: adjoin.table("export", path),
    }[reader]()
    assert table.drop_columns("v").to_pydict() == ROWS.drop_columns("v").to_pydict()
    read = [v[1:-1].split(",") if isinstance(v, str) else v for v in table["v"].to_pylist()]
    np.testing.assert_array_equal(np.array(read, "f4"), normal(3, 4))


@pytest.mark.parametrize("extension", ["parquet", "arrow"])
def test_binary_output_keeps_types(adjoin, extension):
    rows = pa.table(
        {
            "small": pa.array([1, None], pa.uint8()),
            "money": pa.array([1, 2], pa.int32()).cast(pa.decimal128(14, 2)),
            "day": [datetime.date(1960, 1, 2), None],
            "at": pa.array([1, -1], pa.timestamp("us", "UTC")),
            "raw": [b"\xff", b""],
            "v": vectors(normal(2, 3).astype("f2")),
        }
    )
    pq.write_table(rows, "a.parquet")
    adjoin("export", "a.parquet", "-o", f"out.{extension}")
    assert READERS[extension][0](f"out.{extension}").equals(rows)


def test_csv_holds_no_formula(adjoin):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "\u200b=1", "\uff1d1", "-"]
    safe = ["-5", "-1.5e-3", "a=b", "a;=1", "'", ""]
    texts = risky + safe
    save("a.parquet", **{"=name": texts, "n": [-1.5] * len(texts)})
    for flags, mark in ([], "'"), (["--raw-text"], ""):
        output = adjoin("export", "a.parquet", "--format", "csv", *flags).decode()
        cells = [[mark + text, "-1.5"] for text in risky] + [[text, "-1.5"] for text in safe]
        assert list(csv.reader(io.StringIO(output, newline=""))) == [[mark + "=name", "n"], *cells]
        assert '"a;=1"' in output


def test_csv_keeps_rows_of_one_null(adjoin):
    save("a.parquet", x=[1.5, None, np.inf, -np.inf])
    adjoin("export", "a.parquet", "-o", "a.csv")
    assert pyarrow.csv.read_csv("a.csv")["x"].to_pylist() == [1.5, None, np.inf, -np.inf]


def on_terminal(binary, width, *args):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, width))
    subprocess.run([binary, *args, "-q"], stdout=theirs, check=True, env={"LC_ALL": "C.UTF-8"})
    os.write(theirs, b"\0")
    output = b""
    while not output.endswith(b"\0"):
        output += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return output[:-1].decode().split("\r\n")[:-1]


def cells(line):
    wide = sum(unicodedata.east_asian_width(c) == "W" for c in line)
    return len(line) + wide - sum(bool(unicodedata.combining(c)) for c in line)


@pytest.mark.parametrize("width", [24, 41, 80, 200])
def test_terminal_table(adjoin, binary, width):
    texts = ["日本語" * 30, "\x1b[2Ja\nb\x9b\u202e\u2028", "e\u0301😀"]
    numbers = {f"a_long_name_{i}": [i, 1234567, None] for i in range(8)}
    save("a.parquet", **{"te\x07xt": texts}, **numbers, last=[0.25, -123.5, 7.0])
    lines = on_terminal(binary, width, "export", "a.parquet")
    assert len(lines) == 5 and all(line.isprintable() for line in lines)
    assert len({cells(line) for line in lines}) == 1 and cells(lines[0]) <= width
    assert [line.split()[-1] for line in lines[2:]] == ["0.25", "-123.5", "7"]
    assert width < 200 or (r"\x1b[2Ja\nb" in lines[3] and lines[3].count("1234567") == 8)


def test_every_command_has_an_example(adjoin):
    listed = adjoin("--help").decode().split("Available Commands:")[1].split("Flags:")[0]
    commands = set(re.findall(r"^  (\w+)", listed, re.MULTILINE)) - {"help"}
    assert {"join", "serve", "completion"} <= commands
    for command in commands:
        assert f"adjoin {command} " in adjoin(command, "--help").decode().split("Examples:")[1]


def test_completions(adjoin):
    for shell in "bash", "zsh", "fish", "powershell":
        assert b"__complete" in adjoin("completion", shell)
    for command, flag, value in [
        ("join", "--metric", "cosine"),
        ("join", "--left-input-format", "u8bin"),
        ("index", "--kind", "hnsw"),
        ("import", "--mode", "upsert"),
        ("export", "--format", "jsonl"),
    ]:
        assert value in adjoin("__complete", command, flag, "").decode().split()
