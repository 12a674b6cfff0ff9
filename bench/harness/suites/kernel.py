"""The scan kernel against the most that the CPU's vector units could do."""

import re
import subprocess
from dataclasses import dataclass

from harness import report
from harness.workspace import REPO

_RUNS = 100
_BLOCK_ROWS = 32
_BITS_A_CYCLE = 1024  # four units of 256 bits, as Zen 3 and Zen 4 have


@dataclass(frozen=True)
class Kernel:
    """The vector instructions in internal/simd/gen, loads and stores aside, for a block of rows."""

    bits: int
    queries: int
    step_dimensions: int
    # In each step: for all queries, and for each.
    unpacking: int
    lookups: int
    additions: int
    ending: int  # for each query: scores, and their mask

    def sum(self, dim: int) -> tuple[str, int]:
        """Return how many a block takes, written out and added up."""
        steps, each = dim // self.step_dimensions, self.lookups + self.additions
        text = (
            f"{steps} * ({self.unpacking} + {self.queries} * ({self.lookups} + {self.additions}))"
            f" + {self.queries} * {self.ending}"
        )
        count = steps * (self.unpacking + self.queries * each) + self.queries * self.ending
        return text.replace("*", "\N{MULTIPLICATION SIGN}"), count


_KERNELS = {"avx2": Kernel(256, 4, 16, 6, 4, 6, 30), "avx512": Kernel(512, 8, 64, 20, 8, 8, 11)}


def run() -> None:
    """Measure, print, and rewrite the docs."""
    flags = f"-run ^$ -bench Scan|Cycle -benchtime 5ms -count {_RUNS}".split()
    output = subprocess.check_output(["go", "test", "./internal/simd", *flags], cwd=REPO, text=True)
    least: dict[str, float] = {}
    for name, value in re.findall(r"Benchmark([\w/]+).* ([\d.]+) ns/(?:row|cycle)", output):
        least[name] = min(float(value), least.get(name, float("inf")))
    cycle, lines = least.pop("Cycle"), []
    for name, nanoseconds in least.items():
        _, instructions, dim = name.split("/")
        kernel = _KERNELS[instructions]
        text, count = kernel.sum(int(dim))
        limit = count * kernel.bits / _BITS_A_CYCLE / (_BLOCK_ROWS * kernel.queries)
        figures = (
            f"{limit:.2f}",
            f"{nanoseconds / cycle:.2f}",
            f"**{limit * cycle / nanoseconds:.0%}**",
        )
        lines.append([instructions.upper(), dim, f"{text} = {count:,}", *figures])
    header = [
        *("Kernel", "Dimensions", "Vector instructions a block"),
        *("Limit, cycles a row and query", "Measured", "Share of the limit"),
    ]
    method = (
        f"A block has {_BLOCK_ROWS} rows. The sum is steps * (unpacking + queries * (lookups +"
        " additions)) + queries * ending, and the limit\nis four instructions of 256 bits a cycle,"
        f" or two of 512, as on Zen 3 and Zen 4. Times are the least of {_RUNS} runs of 5 ms"
        "\non codes in the cache, since other machines share the core. The clock,"
        f" {1 / cycle:.2f} GHz, is that of a chain of multiplications."
    ).replace("*", "\N{MULTIPLICATION SIGN}")
    report.publish("kernel", f"{report.table(header, lines)}\n\n{method}")
