"""One line of progress, redrawn with a carriage return, which notebooks understand too."""

import contextlib
import sys
import time

_QUIET_SECONDS = 2
_BAR_CELLS = 20


def _watched() -> bool:
    notebook = any(name in sys.modules for name in ("ipykernel", "marimo"))
    return notebook or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """Shows nothing if not wanted, and by default only long jobs that someone is watching."""

    def __init__(self, wanted: bool | None) -> None:
        self._stream = sys.stderr if (_watched() if wanted is None else wanted) else None
        self._start = time.monotonic()
        self._delay = 0 if wanted else _QUIET_SECONDS
        self._shown = ""

    def show(self, stage: str, done: int, total: int) -> None:
        seconds = time.monotonic() - self._start
        if seconds < self._delay:
            return
        amount = f"{done:,} rows " if done else ""
        if total:
            share = min(done / total, 1)
            amount = f"{share:4.0%} [{'#' * int(share * _BAR_CELLS):{_BAR_CELLS}}] {amount}"
        self._draw(f"{stage or 'working'} {amount}({seconds:.0f} s)")

    def clear(self) -> None:
        self._draw("")

    def _draw(self, line: str) -> None:
        if self._stream is not None and line != self._shown:
            with contextlib.suppress(OSError, ValueError):  # a closed stream is no reason to fail
                self._stream.write(f"\r{line:{len(self._shown)}}" + ("" if line else "\r"))
                self._stream.flush()
            self._shown = line
