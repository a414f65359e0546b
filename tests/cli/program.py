"""Runs the irrun program under test."""

import json
import os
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
