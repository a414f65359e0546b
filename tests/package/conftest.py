"""Slow tests of what users install. They need a finished build, and PyPI."""

import shutil
import subprocess

import pytest
import tiny
from PIL import Image
from program import ROOT


@pytest.fixture(scope="session")
def classifier(tmp_path_factory):
    """A network, and a picture that it puts in class 2."""
    folder = tmp_path_factory.mktemp("classifier")
    Image.new("RGB", (30, 20), "red").save(folder / "red.png")
    return tiny.colour_classifier(folder), folder / "red.png"


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The URL of a repository whose branch `main` holds the working tree, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, folder / name)
    script = "git init -qb main && git add -A && git -c user.name=test -c user.email=test commit -qm test"
    subprocess.run(script, shell=True, cwd=folder, check=True)
    return folder.as_uri()
