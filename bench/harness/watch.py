"""The peak memory of a child process, on Linux."""

import re
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO

INTERVAL = 0.005


def peak_bytes(
    command: Sequence[str | Path], feed: Callable[[IO[bytes]], None] = lambda _: None
) -> int:
    """Run a command while `feed` writes its input, and return its peak anonymous memory."""
    with ThreadPoolExecutor(1) as pool, subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        assert child.stdin
        peak = pool.submit(_peak, child)
        with suppress(BrokenPipeError), child.stdin:  # the exit status tells of an early end
            feed(child.stdin)
        most = peak.result()
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return most


def _peak(child: subprocess.Popen[bytes]) -> int:
    status, peak = Path(f"/proc/{child.pid}/status"), 0
    while child.poll() is None:
        if found := re.search(r"RssAnon:\s*(\d+) kB", status.read_text()):
            peak = max(peak, int(found[1]) << 10)
        time.sleep(INTERVAL)
    return peak
