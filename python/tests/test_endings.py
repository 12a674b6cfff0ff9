"""However a job ends, no process stays, and no part of an input passes for the whole."""

import itertools
import os
import signal
import subprocess
import sys

import pyarrow as pa
import pytest
from conftest import normal, programs, until

import adjoin

pytestmark = pytest.mark.usefixtures("cli")

BATCH = pa.record_batch({"v": list(normal(5000))})


@pytest.mark.parametrize("good_batches", [0, 3])
def test_an_exception_in_the_input_is_raised(good_batches):
    def broken():
        def batches():
            yield from [BATCH] * good_batches
            raise BrokenPipeError("mine")

        return pa.RecordBatchReader.from_batches(BATCH.schema, batches())

    for call in (
        lambda: adjoin.join(broken(), normal(3)),
        lambda: adjoin.join(normal(3), broken()),
        lambda: adjoin.Table("t").import_(broken()),
    ):
        with pytest.raises(BrokenPipeError, match="mine"):
            call()
    with pytest.raises(adjoin.NotFoundError):
        adjoin.Table("t").info()


def test_a_supervised_import_needs_the_end_marker(binary):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, BATCH.schema) as writer:
        writer.write(BATCH)
    whole = sink.getvalue().to_pybytes()
    for data, code in (b"", 1), (whole[:-8], 1), (whole, 0):
        command = [binary, "import", "--events", "-", "t"]
        assert subprocess.run(command, input=data, capture_output=True).returncode == code


def endless():
    return adjoin.join_batches(itertools.repeat(BATCH), normal(3), k=1, memory="32MiB")


def test_an_abandoned_stream_stops():
    for _ in endless():
        assert programs()
        break
    assert not programs()
    with endless() as batches:
        next(batches)
    with pytest.raises(adjoin.AdjoinError, match="closed"):
        next(batches)


def test_a_killed_program_is_an_error():
    batches = endless()
    os.kill(*programs(), signal.SIGKILL)
    with pytest.raises(adjoin.AdjoinError, match="code -9"):
        batches.read_all()


def test_progress_shows_in_a_notebook_once_a_job_is_long(capsys, monkeypatch):
    def slow():
        yield BATCH
        until(lambda: " s)" in capsys.readouterr().err)

    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    adjoin.join(BATCH, normal(3), progress=False)
    assert capsys.readouterr().err == ""
    assert adjoin.Table("t").import_(slow()) == 1


SCRIPT = """
import os, sys, threading, adjoin, numpy as np
def rows():
    yield {"v": np.ones((9, 2))}
    if not os.fork():
        sys.stdin.read()  # a child that outlives its parent
        os._exit(0)
    print(flush=True)
    threading.Event().wait()
table = adjoin.Table("t")
table.import_({"v": np.ones((1, 2))})
table.search([1, 2])
table.import_(rows(), mode="overwrite")
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_interpreter(ending, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + SCRIPT
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as python:
        python.stdout.readline()
        assert len(programs()) == 2
        python.send_signal(ending)
        assert python.wait() == -ending
        until(lambda: not programs())
    assert len(adjoin.Table("t").history()) == 1
    assert not list(scratch.iterdir())
