"""The time and peak memory of a child process, on Linux."""

import os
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
class Use:
    """Seconds, and anonymous memory."""

    wall: float
    processor: float
    peak_mib: float


def run(command: Sequence[str | Path], feed: Callable[[IO[bytes]], None] = lambda _: None) -> Use:
    """Run a command while `feed` writes its input."""
    before, start = os.times(), time.perf_counter()
    with ThreadPoolExecutor(1) as pool, subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        assert child.stdin
        peak = pool.submit(_peak, child)
        with suppress(BrokenPipeError), child.stdin:  # the exit status tells of an early end
            feed(child.stdin)
        most = peak.result()
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    wall, after = time.perf_counter() - start, os.times()
    user = after.children_user - before.children_user
    return Use(wall, user + after.children_system - before.children_system, most / 2**20)


def _peak(child: subprocess.Popen[bytes]) -> int:
    status, peak = Path(f"/proc/{child.pid}/status"), 0
    while child.poll() is None:
        if found := re.search(r"RssAnon:\s*(\d+) kB", status.read_text()):
            peak = max(peak, int(found[1]) << 10)
        time.sleep(INTERVAL)
    return peak
