"""Runs the irrun program under test, and other commands."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
BUILD = ROOT / os.environ.get("IRRUN_BUILD", "build")
PROGRAM = BUILD / "irrun"


def irrun(*words, status=0, **options):
    command = [PROGRAM, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60, **options)
    assert done.returncode == status, done.stderr
    return done


def as_json(*words, status=0):
    return json.loads(irrun(*words, "--json", status=status).stdout)


def refusal(*words, status=1):
    """The message of a failure, which prints nothing else."""
    done = irrun(*words, status=status)
    assert done.stdout == ""
    return done.stderr


def outputs(network, *words):
    report = as_json("run", network, *words, "-o", f"{network.parent}/out/")
    return [np.load(output["file"]) for output in report["outputs"]]


def saved(path, array):
    np.save(path, array)
    return path


def shell(script, folder=None, **variables):
    """The output of a script that must succeed."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = ["bash", "-euo", "pipefail", "-c", script]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True, timeout=900)


def blocks(page, language):
    """The code in this language that a page of the docs shows."""
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
