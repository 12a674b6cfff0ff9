"""Joins in Spark: against Spark's own plan, and against `adjoin join`."""

import json
import os
import statistics
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import client, data, report
from harness.data import Dataset
from harness.timing import ROUNDS, K
from harness.truth import WrongAnswerError
from harness.vectors import Vectors, list_column
from harness.workspace import REPO, ROOT, log, scratch_folder

_SPARK = "4.2.1"
# Left rows against Spark's own plan, and against the command line. Other sizes publish nothing.
_SIZES = "5000,1000000"
_FILE_ROWS = 50_000
_NOISE = 0.3  # of the values' standard deviation


def run() -> None:
    """Measure, print, and rewrite the docs."""
    sizes = os.environ.get("ADJOIN_BENCH_SPARK_ROWS", _SIZES)
    few, many = map(int, sizes.split(","))
    client.compile_programs()
    make = ["make", "spark-jar", "pyspark", f"TOOLS={ROOT}", f"SPARK_VERSION={_SPARK}"]
    subprocess.run(make, cwd=REPO, check=True)
    glosses = data.load("glosses")
    table = client.make_table(glosses).path
    with scratch_folder() as scratch:
        rows = _measure(glosses, table, scratch, few, many)
    method = (
        f"k = {K} on the {len(glosses.base):,} rows of glosses, with default settings, from Parquet"
        " to Parquet. Spark runs in local mode on all\ncores, and its times leave out its start and"
        " a first small join with each plan. The large left side is the table's rows with\nseeded"
        f" noise. Spark's own plan runs once, and the other times are medians of {ROUNDS}."
    )
    header = ["Left rows", "Engine", "Seconds", "Time against Adjoin in Spark", f"Recall@{K}"]
    text = f"{report.table(header, rows)}\n\n{method}"
    report.publish("spark", text, f"Spark {_SPARK}", complete=sizes == _SIZES)


def _measure(glosses: Dataset, table: Path, scratch: Path, few: int, many: int) -> list[list[str]]:
    cores = os.cpu_count() or 1
    for name, count in ("warm", 2 * cores), ("few", few):
        for part in np.array_split(np.arange(count), cores):  # so that Spark uses every core
            _write(scratch / name, int(part[0]), glosses.queries[part])
    rng = np.random.default_rng(0)
    for first in range(0, many, _FILE_ROWS):
        drawn = glosses.base[rng.integers(len(glosses.base), size=min(_FILE_ROWS, many - first))]
        noise = rng.standard_normal(drawn.shape, np.float32) * np.float32(_NOISE * drawn.std())
        _write(scratch / "many", first, drawn + noise)

    def join(left: str, source: str) -> dict[str, object]:
        right = table if source == "adjoin" else glosses.folder / "base.parquet"
        paths = {"left": scratch / left, "right": right, "output": scratch / f"{left}-{source}"}
        return {"format": source, "k": K} | {key: str(path) for key, path in paths.items()}

    log("spark: joining in Spark")
    joins = [join("warm", "parquet"), join("warm", "adjoin"), join("few", "parquet")]
    joins += [join(left, "adjoin") for left in ("few", "many") for _ in range(ROUNDS)]
    own, *ours = _submit(joins, scratch)[2:]
    small, large = statistics.median(ours[:ROUNDS]), statistics.median(ours[ROUNDS:])

    log("spark: joining on the command line")
    output = scratch / "many.parquet"
    flags = ["-k", str(K), "--select", "id", "--quiet"]
    alone = statistics.median(
        client.adjoin("join", scratch / "many", table, "-o", output, *flags).wall
        for _ in range(ROUNDS)
    )
    for result in output, scratch / "many-adjoin":
        if pq.read_table(result, columns=["id"]).num_rows != many * K:
            raise WrongAnswerError(f"{result.name} lacks {K} pairs for each left row")

    def recall(source: str) -> str:
        pairs = pq.read_table(scratch / f"few-{source}").sort_by("id")
        return f"{glosses.recall(pairs['right_id'].to_numpy().reshape(few, K)):.3f}"

    return [
        [
            f"{few:,}",
            "Spark's own plan",
            f"{own:.1f}",
            report.ratio(own / small),
            recall("parquet"),
        ],
        [f"{few:,}", "Adjoin in Spark", f"{small:.1f}", "", recall("adjoin")],
        [f"{many:,}", "`adjoin join`", f"{alone:.1f}", report.ratio(alone / large), ""],
        [f"{many:,}", "Adjoin in Spark", f"{large:.1f}", "", ""],
    ]


def _write(folder: Path, first: int, vectors: Vectors) -> None:
    folder.mkdir(exist_ok=True)
    rows = pa.table({"id": first + np.arange(len(vectors)), "emb": list_column(vectors)})
    pq.write_table(rows, folder / f"{first:09}.parquet", use_dictionary=False)


def _submit(joins: list[dict[str, object]], scratch: Path) -> list[float]:
    programs = ROOT / f"pyspark-{_SPARK}/bin"
    command = ["spark-submit", "--master", "local[*]", "--driver-memory", "4g"]
    command += ["--jars", str(REPO / "spark/target/adjoin-spark.jar")]
    for setting in "sql.extensions=adjoin.spark.AdjoinExtensions", "ui.enabled=false":
        command += ["--conf", f"spark.{setting}"]
    command += ["--conf", "spark.log.level=WARN", str(REPO / "bench/harness/spark_job.py")]
    variables = {name: value for name, value in os.environ.items() if name != "SPARK_HOME"}
    variables |= {"PATH": f"{programs}:{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
    output = subprocess.check_output([*command, json.dumps(joins)], cwd=scratch, env=variables)
    return [float(seconds) for seconds in json.loads(output.splitlines()[-1])]
