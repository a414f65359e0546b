"""Installs oneDNN and MegEngine, which needs Python 3.10, from conda-forge into the cache folder."""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

from convert import CACHE

PREFIX = CACHE / "conda"
PYTHON = PREFIX / "bin/python"
MEGENGINE_REQUIREMENTS = ["megengine==1.13.0", "numpy<1.24", "setuptools<80", "flatbuffers"]


def succeeds(*command: str | Path) -> bool:
    print(f"running {' '.join(map(str, command))}", file=sys.stderr)
    return subprocess.run(command, stdout=sys.stderr, check=False).returncode == 0


def version(pattern: str) -> str | None:
    """From the name of a package's record: NAME-VERSION-BUILD.json or NAME-VERSION.dist-info."""
    return next((record.stem.split("-")[1] for record in PREFIX.glob(pattern)), None)


def create_environment() -> bool:
    if PYTHON.exists():
        return True
    tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not tool:
        print("micromamba, mamba and conda are all missing, so conda-forge is out of reach", file=sys.stderr)
        return False
    packages = ["onednn=*=omp*", "python=3.10", "pip"]
    return succeeds(
        tool, "create", "-qy", "-p", PREFIX, "--override-channels", "-c", "conda-forge", *packages
    )


def onednn() -> str | None:
    """The version, or None if it cannot be installed."""
    return version("conda-meta/onednn-*.json") if create_environment() else None


def megengine() -> str | None:
    """The version, or None if it cannot be installed."""
    record = "lib/python3.10/site-packages/[Mm]eg[Ee]ngine-*.dist-info"
    if not version(record) and create_environment():
        succeeds(PYTHON, "-m", "pip", "install", "-q", *MEGENGINE_REQUIREMENTS)
    return version(record)
