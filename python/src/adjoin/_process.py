"""Starts and ends the program, over pipes that no forked child keeps open."""

import errno
import functools
import io
import os
import subprocess
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path

from adjoin._inputs import Piped
from adjoin.errors import AdjoinError, OptionError

_GRACE_SECONDS = 5

# The program learns of this process's death when its pipes close, so only this process may hold
# them. The lock keeps a fork from coming between a pipe's creation and its entry here.
_ends: weakref.WeakSet[io.FileIO] = weakref.WeakSet()
_starting = threading.RLock()


def _disown_pipes() -> None:
    """Point the inherited ends at nothing. Their objects may still close them later."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for end in _ends:
        if not end.closed:
            os.dup2(nothing, end.fileno(), inheritable=False)
    os.close(nothing)
    global _starting
    _starting = threading.RLock()


os.register_at_fork(
    before=lambda: _starting.acquire(),
    after_in_parent=lambda: _starting.release(),
    after_in_child=_disown_pipes,
)


@functools.cache
def _installed_binary() -> str:
    from importlib import metadata  # slow to import

    packages = Path(__file__).parent.parent
    found = [packages / "bin/adjoin"]  # where `pip install --target` puts it
    for package in metadata.distributions(name="adjoin"):
        found += [Path(file.locate()) for file in package.files or () if file.name == "adjoin"]
    for path in found:
        if path.is_file():
            return str(path.resolve())
    raise AdjoinError("the adjoin program is missing: install the package, or set ADJOIN_BINARY")


def _pipe() -> tuple[io.FileIO, io.FileIO]:
    read, write = os.pipe()
    ends = io.FileIO(read, "r"), io.FileIO(write, "w")
    _ends.update(ends)
    return ends


class Process:
    """A run of the program. Whoever reads or writes one of its pipes closes it."""

    def __init__(self, arguments: Sequence[str], piped: Sequence[Piped] = ()) -> None:
        binary = os.environ.get("ADJOIN_BINARY") or _installed_binary()
        self._owner = os.getpid()
        with _starting:
            stdin, self.stdin = _pipe()
            self.stdout, stdout = _pipe()
            self.stderr, stderr = _pipe()
            pipes = [_pipe() for _ in piped]
            self.feeds = [write for _, write in pipes]
            self.paths = [f"/dev/fd/{read.fileno()}" for read, _ in pipes]
            for data, path in zip(piped, self.paths, strict=True):
                arguments = [argument.replace(data.word, path) for argument in arguments]
            try:
                # In a session of its own, Ctrl-C reaches it only through this process.
                self._popen = subprocess.Popen(
                    [binary, *arguments],
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    pass_fds=[read.fileno() for read, _ in pipes],
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                for end in self.stdin, self.stdout, self.stderr, *self.feeds:
                    end.close()
                raise _start_error(binary, error) from None
            finally:
                for end in stdin, stdout, stderr, *(read for read, _ in pipes):
                    end.close()

    @property
    def inherited(self) -> bool:
        """Whether it belongs to a process that this one was forked from."""
        return os.getpid() != self._owner

    @property
    def running(self) -> bool:
        """Whether it is this process's, and has not ended."""
        return not self.inherited and self._popen.poll() is None

    def wait(self) -> int:
        """Wait for its end, and return the exit code."""
        if self.inherited:
            raise AdjoinError("a stream cannot be read in a forked process")
        return self._popen.wait()

    def end(self) -> None:
        """Ask it to stop and clean up, and kill it if it does not."""
        if self.running:
            self._popen.terminate()
            try:
                self._popen.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                self._popen.kill()
                self._popen.wait()


def _start_error(binary: str, error: Exception) -> AdjoinError:
    if isinstance(error, ValueError):
        return OptionError("a path or option holds a NUL character")
    if getattr(error, "errno", None) == errno.E2BIG:
        return OptionError("where or params is too long: use where='@FILE', or allow_rows")
    return AdjoinError(f"cannot run {binary}: {error}")


def send(pipe: io.FileIO, data: bytes) -> None:
    """Write all of a buffer."""
    view = memoryview(data)
    while view:
        view = view[pipe.write(view) :]
