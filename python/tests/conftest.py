"""Runs the package from its source, with the command line and NumPy as oracles."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

REPO = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(REPO / "python/src"))


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    path = tmp_path_factory.mktemp("bin") / "adjoin"
    subprocess.run(["go", "build", "-o", path, "./cmd/adjoin"], cwd=REPO, check=True)
    return path


@pytest.fixture
def cli(binary, tmp_path, monkeypatch):
    """Moves to an empty folder. Returns the command line, and checks that none is left running."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ADJOIN_BINARY", str(binary))
    monkeypatch.setenv("PYTHONPATH", str(REPO / "python/src"))

    def table(line):
        output = subprocess.check_output([binary, *line.split(), "--format=arrow", "--quiet"])
        return pa.ipc.open_stream(output).read_all()

    yield table
    until(lambda: not programs())


def programs():
    """Return the ids of the programs that these tests have running."""
    listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,args="], text=True)
    processes = (line.split() for line in listing.splitlines())
    return [int(words[0]) for words in processes if words[1] == os.environ["ADJOIN_BINARY"]]


def until(condition):
    for _ in range(500):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def normal(rows, dim=8, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, dim)).astype(np.float32)


def nearest(queries, rows):
    return np.linalg.norm(queries[:, None] - rows[None], axis=2).argmin(axis=1).tolist()
