"""A client of `adjoin serve --worker`, which keeps one table's cache warm."""

import contextlib
import glob
import io
import json
import logging
import os
import re
import threading
import weakref
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path

from adjoin._connection import Connection
from adjoin._process import Process, send
from adjoin.errors import AdjoinError, OptionError, of_kind

_log = logging.getLogger("adjoin")
_DETAIL = re.compile(r'detail="(.*)"$')
_EXIT_USAGE = 2
_VERSIONS = "_versions"  # the folder that marks a table


def _relay(pipe: io.FileIO, failure: list[str]) -> None:
    """Pass on the worker's log, which has the notices of searches."""
    with io.TextIOWrapper(io.BufferedReader(pipe), "utf-8", "replace") as lines:
        for line in map(str.strip, lines):
            if line.startswith("adjoin: "):
                failure.append(line.removeprefix("adjoin: "))
            else:
                detail = _DETAIL.search(line)
                _log.warning("%s", re.sub(r'\\(["\\])', r"\1", detail[1]) if detail else line)


def _stop(process: Process, idle: list[Connection]) -> None:
    while idle:
        idle.pop().close()
    process.stdin.close()
    process.end()


def _plain_files(path: str) -> list[tuple[object, ...]]:
    """Identify the local files that a worker reads only once. It follows a table by itself."""
    found: list[tuple[object, ...]] = []
    with contextlib.suppress(OSError):  # the worker reports what matters
        if "://" in path or Path(path, _VERSIONS).is_dir():
            return found
        # Path.glob takes no absolute pattern.
        roots = [path] if Path(path).exists() else glob.glob(path, recursive=True)  # noqa: PTH207
        for root in map(Path, sorted(roots)):
            for file in filter(Path.is_file, sorted(root.rglob("*")) if root.is_dir() else [root]):
                status = file.stat()
                found.append((file, status.st_ino, status.st_size, status.st_mtime_ns))
    return found


class _Session:
    """One life of the worker, with its idle connections."""

    def __init__(self, path: str, flags: Sequence[str]) -> None:
        process = self.process = Process(["serve", "--worker", *flags])
        self._idle: list[Connection] = []
        self.close = weakref.finalize(self, _stop, process, self._idle)
        failure: list[str] = []
        relay = threading.Thread(target=_relay, args=(process.stderr, failure), daemon=True)
        relay.start()
        try:
            with io.BufferedReader(process.stdout) as replies:
                with contextlib.suppress(BrokenPipeError):  # its exit says why
                    send(process.stdin, json.dumps({"name": "t", "path": path}).encode() + b"\n")
                greeting, added = replies.readline(), replies.readline()
            if not added:
                code = process.wait()
                relay.join()
                kind = OptionError if code == _EXIT_USAGE else AdjoinError
                raise kind("; ".join(failure) or f"the worker ended with code {code}")
            if problem := json.loads(added).get("error"):
                raise of_kind(problem["kind"], problem["detail"])
        except BaseException:
            self.close()
            raise
        hello = json.loads(greeting)
        self._address, self._token = hello["address"], hello["token"]

    def request(self, route: str, body: bytes) -> bytes:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = Connection(self._address, self._token)
        try:
            status, content = connection.request(f"/v1/tables/t{route}", body)
        except BaseException:
            connection.close()  # which cancels the search
            raise
        if status != HTTPStatus.OK:
            connection.close()  # as the worker may have
            problem = json.loads(content)
            raise of_kind(problem["kind"], problem["detail"])
        self._idle.append(connection)
        return content


class Worker:
    """Starts when first asked, and again after its death, a fork or a change of plain files.

    Safe for concurrent use.
    """

    def __init__(self, path: str, flags: Sequence[str]) -> None:
        self._path, self._flags = path, flags
        self._session: _Session | None = None
        self._files: list[tuple[object, ...]] = []
        # By process id, as a fork may copy a lock while it is held.
        self._locks: dict[int, threading.Lock] = {}

    @property
    def running(self) -> bool:
        """Whether a request would need no start."""
        session = self._session
        return session is not None and session.process.running

    def _live(self, failed: _Session | None = None) -> _Session:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            files = _plain_files(self._path)
            stale = files != self._files or self._session is failed
            if self._session is None or stale or not self.running:
                self.close()
                self._files = files
                self._session = _Session(self._path, self._flags)
            return self._session

    def request(self, route: str, body: bytes = b"") -> bytes:
        """Return the reply's body. Requests change nothing, so a broken one is tried again."""
        session = self._live()
        try:
            return session.request(route, body)
        except ConnectionError:
            session = self._live(failed=session)
        try:
            return session.request(route, body)
        except ConnectionError as error:
            raise AdjoinError(f"the worker died twice on this request: {error!r}") from None

    def close(self) -> None:
        session, self._session = self._session, None
        if session:
            session.close()
