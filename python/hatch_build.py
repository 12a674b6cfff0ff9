"""Compiles the enclosing repository's program into the wheel. GOOS and GOARCH pick the platform."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary is static, so it runs with any C library.
_PLATFORMS = {
    "linux/amd64": "manylinux2014_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
}


class GoBuild(BuildHookInterface):  # type: ignore[type-arg]
    """Adds the binary as a script, which installers put on the PATH as it is."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        repository = Path(self.root).parent
        if not (repository / "go.mod").exists():
            raise RuntimeError("adjoin builds only inside its repository: use `pip wheel ./python`")
        if not shutil.which("go"):
            raise RuntimeError("building adjoin needs Go on the PATH; installing a wheel does not")
        target = subprocess.check_output(["go", "env", "GOOS", "GOARCH"], cwd=repository, text=True)
        platform = "/".join(target.split())
        if platform not in _PLATFORMS:
            raise RuntimeError(f"the package is for {', '.join(_PLATFORMS)}, not {platform}")
        self._scratch = tempfile.TemporaryDirectory()
        binary = str(Path(self._scratch.name, "adjoin"))
        flags = ["-trimpath", "-buildvcs=false", "-ldflags=-s -w"]
        subprocess.run(
            ["go", "build", *flags, "-o", binary, "./cmd/adjoin"],
            cwd=repository,
            env=os.environ | {"CGO_ENABLED": "0"},
            check=True,
        )
        build_data["shared_scripts"][binary] = "adjoin"
        build_data["extra_metadata"][str(repository / "LICENSE")] = "LICENSE"
        build_data.update(pure_python=False, tag=f"py3-none-{_PLATFORMS[platform]}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
