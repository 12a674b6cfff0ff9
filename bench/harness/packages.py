"""Raw data, unpacked from Debian and conda-forge packages without installing them."""

import shutil
import subprocess
import sys
from pathlib import Path

from harness.workspace import ROOT, log, staged


def debian(package: str) -> Path:
    """Return a folder that holds the files of a Debian package."""
    folder = ROOT / "downloads" / package
    if not folder.exists():
        _require("apt-get", package)
        log(f"downloading {package}")
        with staged(folder) as scratch:
            scratch.mkdir()
            fetch = ["apt-get", "-qq", "download", package]
            if subprocess.run(fetch, cwd=scratch, check=False).returncode:
                sys.exit(f"cannot download {package}: run apt-get update and try again")
            (archive,) = scratch.glob("*.deb")
            subprocess.run(["dpkg-deb", "--extract", archive, scratch], check=True)
            archive.unlink()
    return folder


def conda_forge(package: str, version: str) -> Path:
    """Return a folder that holds the files of a conda-forge package, without its dependencies."""
    folder = ROOT / "downloads" / f"{package}-{version}"
    if not folder.exists():
        _require("micromamba", package)
        log(f"downloading {package}")
        with staged(folder) as scratch:
            create = ["micromamba", "create", "--yes", "--quiet", "--no-deps", "-p", str(scratch)]
            channel = ["--override-channels", "-c", "conda-forge"]
            subprocess.run([*create, *channel, f"{package}={version}"], check=True)
    return folder


def _require(program: str, package: str) -> None:
    if not shutil.which(program):
        sys.exit(f"cannot download {package} without {program}: install it, or narrow --data")
