"""Runs of bench/load against a server."""

import json
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.client import BIN
from harness.corpus import Corpus
from harness.serve_cases import Windows
from harness.server import TABLE, Server
from harness.timing import K

CLIENTS = 100


@dataclass(frozen=True)
class Reply:
    """What became of one request. The status is 0 where no reply came."""

    request: int
    status: int
    span: tuple[float, float]
    body: str

    def decode(self) -> tuple[list[dict[str, Any]], dict[str, Any]]:
        """Return the rows and the statistics of a success."""
        answer = json.loads(self.body)
        (rows,) = answer["results"]
        return rows, answer["stats"]


@dataclass(frozen=True)
class Load:
    """Searches for the `id` of the K nearest rows, with the corpus's queries in turn."""

    server: Server
    corpus: Corpus
    folder: Path  # holds the last run's files, so runs at the same time need one each

    def send(
        self, windows: Windows, seconds: float, options: Mapping[str, object], **job: float
    ) -> Iterator[Reply]:
        """Run to the end, and then return the replies lazily, in the order of their arrival."""
        self.folder.mkdir(exist_ok=True)
        windows.astype("<f8").tofile(self.folder / "windows")
        where = {"where": "u >= $lo AND u < $hi"} if len(windows) else {}
        request = {
            "port": self.server.port,
            "table": TABLE,
            "queries": str(self.corpus.queries_file()),
            "dim": self.corpus.dim,
            "windows": str(self.folder / "windows"),
            "options": {"k": K, "select": ["id"], **where, **options},
            "clients": CLIENTS,
            "seconds": seconds,
            **job,
        }
        with (self.folder / "replies").open("wb") as replies:
            subprocess.run(
                [BIN / "load"], input=json.dumps(request).encode(), stdout=replies, check=True
            )
        return self._replies()

    def _replies(self) -> Iterator[Reply]:
        with (self.folder / "replies").open() as lines:
            for line in lines:
                request, status, start, end, body = line.split(" ", 4)
                yield Reply(int(request), int(status), (int(start) / 1e9, int(end) / 1e9), body)
