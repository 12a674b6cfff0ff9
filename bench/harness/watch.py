"""The peak memory of a child process, on Linux."""

import re
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

INTERVAL = 0.005


@dataclass(frozen=True)
class Usage:
    """A command's wall time, and the most anonymous memory that it was seen to hold."""

    seconds: float
    peak_bytes: int


def watched(
    command: Sequence[str | Path], feed: Callable[[IO[bytes]], None] = lambda _: None
) -> Usage:
    """Run a command while `feed` writes its standard input."""
    start = time.perf_counter()
    with ThreadPoolExecutor(1) as pool, subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        assert child.stdin
        peak = pool.submit(_peak, child)
        with suppress(BrokenPipeError), child.stdin:  # the exit status tells of an early end
            feed(child.stdin)
        peak_bytes = peak.result()
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Usage(time.perf_counter() - start, peak_bytes)


def _peak(child: subprocess.Popen[bytes]) -> int:
    status, peak = Path(f"/proc/{child.pid}/status"), 0
    while child.poll() is None:
        if found := re.search(r"RssAnon:\s*(\d+) kB", status.read_text()):
            peak = max(peak, int(found[1]) << 10)
        time.sleep(INTERVAL)
    return peak
