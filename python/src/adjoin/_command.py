"""One command of the program: threads feed its inputs and follow its events, so no pipe stalls."""

import io
import json
import re
import sys
import threading
import warnings
import weakref
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import FrameType
from typing import Any, BinaryIO, Self

from adjoin import _spelling
from adjoin._inputs import Inputs, Pieces
from adjoin._process import Process, send
from adjoin._progress import Progress
from adjoin.errors import AdjoinError, AdjoinWarning, of_kind


class _Report:
    """What the threads learn. They hold this and not the Command, so that one can be collected."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self.names = names
        self.result: dict[str, Any] = {}
        self.notices: deque[str] = deque()
        self.error: AdjoinError | None = None
        self.input_error: BaseException | None = None
        self.stray_lines: list[str] = []

    def follow(self, pipe: io.FileIO, progress: Progress) -> None:
        with io.BufferedReader(pipe) as lines:
            for line in lines:
                try:
                    event = json.loads(line)
                    kind = event.pop("event")
                except (ValueError, KeyError, AttributeError, TypeError):
                    self.stray_lines.append(line.decode(errors="replace").strip())
                    continue
                if kind == "progress":
                    progress.show(event["stage"], event["done"], event["total"])
                elif kind == "notice":
                    self.notices.append(self._named(event["message"]))
                elif kind == "result":
                    self.result |= event
                elif kind == "error":
                    self.error = of_kind(event["kind"], self._named(event["message"]))
        progress.clear()

    def _named(self, message: str) -> str:
        return re.sub(r"/dev/fd/\d+", lambda path: self.names.get(path[0], path[0]), message)

    def feed(self, pipe: io.FileIO, pieces: Pieces, process: Process) -> None:
        with pipe:
            try:
                for piece in pieces():
                    try:
                        send(pipe, piece)
                    except BrokenPipeError:
                        return  # the program says why
            except BaseException as error:
                self.input_error = error
                process.end()


def _stop(process: Process, output: BinaryIO, threads: Sequence[threading.Thread]) -> None:
    if process.inherited:
        return
    process.end()
    output.close()
    for thread in threads:
        if thread is not threading.current_thread():
            thread.join(1)  # one may be waiting in the user's iterator


class Command:
    """A running command. It is stopped when closed or collected, and when the interpreter ends."""

    def __init__(
        self, verb: str, operands: Sequence[str], options: Mapping[str, Any], inputs: Inputs
    ) -> None:
        arguments = [verb, "--events", *_spelling.flags(options, inputs), "--", *operands]
        progress = Progress(options.get("progress"))
        process = self._process = Process(arguments, inputs.piped)
        process.stdin.close()
        self.output = io.BufferedReader(process.stdout)
        names = {path: data.name for path, data in zip(process.paths, inputs.piped, strict=True)}
        report = self._report = _Report(names)
        self._threads: list[threading.Thread] = []
        self.close = weakref.finalize(self, _stop, process, self.output, self._threads)
        self._start(report.follow, process.stderr, progress)
        for pipe, data in zip(process.feeds, inputs.piped, strict=True):
            self._start(report.feed, pipe, data.pieces, process)

    def _start(self, target: Any, *arguments: object) -> None:
        thread = threading.Thread(target=target, args=arguments, name="adjoin", daemon=True)
        thread.start()
        self._threads.append(thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def warn(self) -> None:
        """Raise the notices so far as warnings about the caller's line."""
        while self._report.notices:
            warnings.warn(self._report.notices.popleft(), AdjoinWarning, _levels_to_caller())

    def finish(self) -> dict[str, Any]:
        """Wait for the end, once the output is read. Return the result, or raise the failure."""
        code, report = self._process.wait(), self._report
        self._threads[0].join()
        self.close()
        if report.input_error:
            raise report.input_error
        if code:
            words = "; ".join(report.stray_lines[:3]) or "it was killed, perhaps for lack of memory"
            raise report.error or AdjoinError(f"adjoin ended with code {code}: {words}")
        self.warn()
        return report.result


def run(
    verb: str, operands: Sequence[str], options: Mapping[str, Any], inputs: Inputs | None = None
) -> tuple[bytes, dict[str, Any]]:
    """Run a command to its end, and return its output and its result."""
    with Command(verb, operands, options, inputs or Inputs()) as command:
        return command.output.read(), command.finish()


def _levels_to_caller() -> int:
    frame: FrameType | None = sys._getframe(1)
    levels = 1
    while frame and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame, levels = frame.f_back, levels + 1
    return levels
