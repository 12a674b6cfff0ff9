"""A whole join, from Parquet to Parquet: `adjoin join` against a script of pyarrow and Faiss."""

import json
import statistics
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from harness import client, data, faiss_join, report, truth, watch
from harness.data import Dataset
from harness.faiss_index import check_build
from harness.timing import TARGET_RECALL, K, Point
from harness.truth import WrongAnswerError
from harness.tuning import K_FACTORS, Knobs, frontier, trim
from harness.workspace import ROOT, log, scratch_folder, staged

_SAMPLE, _ROUNDS = 4000, 2
# Training counts here, so these are lighter than the best for searching alone.
_BUILDS = [
    {"factory": f"IVF{lists},PQ150x4fs{residual}", "points_per_centroid": points}
    for lists, points, residual in (
        (1024, 64, "r"),
        (2048, 32, "r"),
        (2048, 64, "r"),
        (2048, 64, ""),
    )
]


def run() -> None:
    """Measure, print, and rewrite the docs."""
    client.compile_programs()
    versions, words = check_build(), data.load("words")
    rows = np.random.default_rng(0).permutation(len(words.base))[:_SAMPLE]
    queries = words.base[rows]
    sample = replace(words, queries=queries, truth=truth.nearest(words.base, queries, "cosine", K))
    recipe, source = _best_recipe(sample), words.folder / "base.parquet"
    with scratch_folder() as scratch:
        out, flags = scratch / "out.parquet", "--metric cosine --left-select id --select id -q -o"
        commands: dict[str, Sequence[str | Path]] = {
            "`adjoin join`": [client.PROGRAM, "join", source, source, *flags.split(), out],
            "pyarrow and Faiss": [
                sys.executable,
                "-P",
                faiss_join.__file__,
                source,
                out,
                json.dumps(recipe),
            ],
        }
        runs: dict[str, list[watch.Use]] = {name: [] for name in commands}
        recalls = {}
        for name, command in [*commands.items()] * _ROUNDS:
            log(f"join: {name}")
            runs[name].append(watch.run(command))
            pairs = pq.read_table(out)
            if not np.array_equal(pairs["id"], np.arange(len(words.base)).repeat(K)):
                raise WrongAnswerError(f"{name} did not write {K} rows for each, in order")
            recalls[name] = sample.recall(pairs["right_id"].to_numpy().reshape(-1, K)[rows])
    walls = {name: statistics.mean(use.wall for use in uses) for name, uses in runs.items()}
    lines = [
        [
            *(name, f"{walls[name]:.1f}", report.ratio(walls[name] / walls["`adjoin join`"])),
            f"{statistics.mean(use.processor for use in uses):.1f}",
            *(f"{max(use.peak_mib for use in uses):,.0f}", f"{recalls[name]:.3f}"),
        ]
        for name, uses in runs.items()
    ]
    header = [
        "words with itself",
        "Seconds",
        "Time against Adjoin",
        "CPU seconds",
        "Peak anonymous MiB",
        f"Recall@{K}",
    ]
    build, search = recipe["build"], recipe["search"]
    method = (
        f"Whole processes on all cores, the mean of {_ROUNDS} runs in turn; recall is that of"
        f" {_SAMPLE:,} random rows. Adjoin has default settings, and\nits time includes building"
        " an index, tuning and measuring recall. The script's tuning is not counted: it has the"
        f" best of {len(_BUILDS)}\nbuilds, `{build['factory']},RFlat` trained on"
        f" {build['points_per_centroid']} rows a centroid, with nprobe {search['nprobe']} and"
        f" k_factor {search['k_factor']:g}."
    )
    report.publish("join", f"{report.table(header, lines)}\n\n{method}", versions)


def _best_recipe(sample: Dataset) -> Any:
    """Return the build and knobs with the least processor time in all."""
    path = ROOT / "peers/settings/words/join.json"
    if not path.exists():
        with threadpool_limits(1), staged(path) as scratch:
            tuned = map(partial(_tune, sample), _BUILDS)
            scratch.write_text(json.dumps(min(tuned, key=lambda recipe: recipe["seconds"])))
    return json.loads(path.read_text())


def _tune(sample: Dataset, build: dict[str, Any]) -> dict[str, Any]:
    (base, queries), start = sample.scaled, time.process_time()
    index = faiss_join.build(base, **build)
    seconds = time.process_time() - start

    def trial(knobs: Knobs, count: int = _SAMPLE) -> Point:
        start = time.process_time()
        found = faiss_join.search(index, queries[:count], K, *knobs)[1]
        qps = count / (time.process_time() - start)
        return Point(sample.recall(found), qps)

    edge = frontier(partial(trial, count=1000), TARGET_RECALL, 1024, K_FACTORS[3:], 0)
    best = max(edge, key=lambda entry: entry[1].qps)[0]
    knobs = trim(lambda knobs: trial(knobs).recall, TARGET_RECALL, best, refines=True)
    seconds += len(base) / trial(knobs).qps
    log(f"join: {build} at {knobs} would take {seconds:.0f} CPU seconds")
    search = {"k": K, "nprobe": knobs.effort, "k_factor": knobs.k_factor}
    return {"build": build, "search": search, "seconds": seconds}
