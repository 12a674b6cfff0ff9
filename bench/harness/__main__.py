"""The command line of bench/run."""

import argparse
import importlib
import subprocess
import sys
from collections.abc import Callable

from harness import data
from harness.client import DriverError
from harness.suites import (
    audit,
    batching,
    budget,
    changes,
    cold,
    example,
    filters,
    imports,
    join,
    kernel,
    kinds,
    memory,
    python,
    release,
    scale,
    scale_recall,
    serve,
    soak,
    spark,
    unlike,
)
from harness.truth import WrongAnswerError
from harness.workspace import log


def _prepare(names: list[str]) -> None:
    for name in names:
        log(f"{name}: ready in {data.load(name).folder}")


def _search(names: list[str]) -> None:
    """Import the suite late, as no other needs its peers."""
    importlib.import_module("harness.suites.search").run(names)


SUITES: dict[str, tuple[Callable[[list[str]], None], str]] = {
    "search": (_search, "time Adjoin against every peer (the default)"),
    "release": (release.run, "time this checkout against the newest release, in many short pairs"),
    "join": (lambda _: join.run(), "time a whole join against a script of pyarrow and Faiss"),
    "kernel": (lambda _: kernel.run(), "compare the scan kernel with the CPU's limit"),
    "scale": (lambda _: scale.run(), "import, index, join and serve one and ten million rows"),
    "scale-recall": (lambda _: scale_recall.run(), "measure recall closely at ten million rows"),
    "filters": (filters.run, "time filtered search, range search and keyed joins"),
    "batching": (lambda _: batching.run(), "time batches against single queries and Lance"),
    "kinds": (kinds.run, "compare the kinds of index (on glosses, unless --data picks others)"),
    "audit": (lambda _: audit.run(), "check the recall that joins report on unfamiliar queries"),
    "unlike": (lambda _: unlike.run(), "search with real queries that are unlike the rows"),
    "imports": (lambda _: imports.run(), "time imports against pyarrow's writing"),
    "memory": (lambda _: memory.run(), "import and index 3 GB under a memory budget"),
    "budget": (budget.run, "run every command under a memory budget, at two sizes"),
    "changes": (lambda _: changes.run(), "compare much-changed tables with fresh ones"),
    "cold": (lambda _: cold.run(), "time new processes on a slow S3 and on disk, and Lance's"),
    "serve": (lambda _: serve.run(), "time the server against Lance and pgvector, and overload it"),
    "soak": (lambda _: soak.run(), "load the server for five minutes beside a writer"),
    "spark": (lambda _: spark.run(), "time joins in Spark against its own plan and `adjoin join`"),
    "python": (lambda _: python.run(), "time the Python package against the program"),
    "data": (_prepare, "only prepare the data"),
    "example": (lambda _: example.run(), "regenerate the files in examples/"),
}


def _names(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in data.NAMES]:
        raise argparse.ArgumentTypeError(f"no data set {unknown[0]!r}: try {','.join(data.NAMES)}")
    return [name for name in data.NAMES if name in names]


def main() -> None:
    """Run the suite that the arguments name."""
    parser = argparse.ArgumentParser(
        prog="bench/run",
        epilog="Data and indexes are cached in $ADJOIN_BENCH_DIR (default ~/.cache/adjoin-bench).",
    )
    summary = "; ".join(f"{name}: {purpose}" for name, (_, purpose) in SUITES.items())
    parser.add_argument("suite", nargs="?", default="search", choices=SUITES, help=summary)
    parser.add_argument(
        "--data",
        type=_names,
        metavar=",".join(data.NAMES),
        help="data sets to run on; but for search, only a run on all of them rewrites docs/",
    )
    parser.add_argument(
        "--rows",
        type=lambda text: text.split(","),
        metavar="NAME,...",
        help="rows of the budget suite to run; only a run of all of them rewrites docs/",
    )
    arguments = parser.parse_args()
    run, _ = SUITES[arguments.suite]
    default_data = release.DATA if arguments.suite == "release" else data.NAMES
    names = arguments.data or default_data
    if arguments.suite == "budget":
        names = arguments.rows or []
    try:
        run(names)
    except (DriverError, WrongAnswerError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench/run: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
