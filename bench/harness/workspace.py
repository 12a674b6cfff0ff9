"""Where files live, and how a cached one is written."""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
ROOT = Path(os.environ.get("ADJOIN_BENCH_DIR") or Path.home() / ".cache/adjoin-bench").resolve()


def remove(path: Path) -> None:
    """Delete a file or folder, if it exists."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so no cache is ever half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        remove(scratch)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a folder on the cache's disk, and delete it afterwards."""
    ROOT.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT) as folder:
        yield Path(folder)


def log(message: str) -> None:
    """Report progress on stderr."""
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)
