"""Markdown tables, plots, and their place in the docs."""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from harness.workspace import REPO

PAGE = REPO / "docs/performance.md"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Format a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def machine() -> str:
    """Describe the processor and the Go toolchain."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    go = subprocess.check_output(["go", "env", "GOVERSION"], cwd=REPO, text=True).strip()
    processor = model[1] if model else platform.machine()
    return f"{processor}, {os.cpu_count()} logical cores, {platform.system()}; {go}"


def _replace_section(name: str, text: str) -> None:
    """Put `text` between the page's NAME:begin and NAME:end comments."""
    begin = f"<!-- {name}:begin -->"
    end = f"<!-- {name}:end -->"
    head, _, rest = PAGE.read_text().partition(begin)
    _, found, tail = rest.partition(end)
    if not found:
        sys.exit(f"{PAGE} has no place for the results: add {begin} and {end}")
    PAGE.write_text(f"{head}{begin}\n{text}\n{end}{tail}")


def publish(name: str, text: str, peer: str = "", complete: bool = True, details: str = "") -> None:
    """Print a suite's results with their origin and, if they are complete, put them in the docs.

    The details are only printed. The page itself says how each suite measures.
    """
    origin = f"{machine()}; {peer}" if peer else machine()
    text += f"\n\nMeasured by `bench/run {name}` on {origin}."
    print(f"{details}\n\n{text}" if details else text)
    if complete:
        _replace_section(name.replace(" --data ", "-"), text)


def records(rows: Sequence[Mapping[str, str]]) -> str:
    """Format a table of cells by column. The first row has every column, and others may not."""
    header = list(rows[0])
    return table(header, ([row.get(column, "") for column in header] for row in rows))


def ratio(value: float) -> str:
    """Format a speed-up."""
    return f"{value:.2f}\N{MULTIPLICATION SIGN}"
