"""Help, and wrong usage."""

import re

import pytest
from program import ROOT, irrun, refusal

COMMANDS = ["run", "bench", "info", "check", "upgrade"]


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("", "Usage:"),
        ("bnech net.xml", "did you mean bench?"),
        ("frobnicate", "run bench info check upgrade"),
        ("run net.xml --lables x", "did you mean --labels?"),
        ("bench net.xml -nitre 3", "did you mean --niter?"),
        ("info net.xml --rgb", "--plan --dot"),
        ("run net.xml -i x --layout hwc", "NCHW|NHWC"),
        ("bench net.xml -d GPU", "takes CPU"),
        ("info", "no network"),
        ("net.xml", "no input"),
        ("net.xml cat.png", "inputs follow -i"),
        ("info net.xml net.bin", "weights follow -w"),
        ("net.xml -i", "-i needs a value"),
        ("net.xml -i x -o y.gif", "FILE.png"),
        ("net.xml -i x --csv --json", "--csv"),
        ("net.xml -i x --iou 2", "0 to 1"),
        ("net.xml -i x --set pad_value", "KEY=VALUE"),
        ("net.xml -i x --select a --select b", "one value"),
        ("net.xml -i x -o y.npy --output-scale 2", "FILE.png"),
        ("net.xml -i x --first-label 1", "needs --labels"),
        ("info net.xml -w a.bin --random-weights", "not both"),
        ("upgrade old.xml", "new file"),
        ("info net.xml -j -1", "whole number"),
        ("info net.xml -b 0", "above 0"),
        ("bench net.xml -t nan", "above 0"),
        ("net.xml -i x --mean 1,2", "one number or three"),
        ("net.xml -i x --scale 0", "other than 0"),
        ("info net.xml --shape 1,,3", "a shape such as"),
        ("info net.xml --shape x=", "a shape such as"),
        ("info net.xml --shape [1,2]]", "a shape such as"),
        ("info net.xml --shape 1,1,1,1,1,1,1,1,1", "a shape such as"),
        ("info net.xml --limit size=1", "loop-trips"),
    ],
)
def test_wrong_usage_gets_advice(words, advice):
    assert advice in refusal(*words.split(), status=2)


@pytest.mark.parametrize("word", ["--help", "-h", "help"])
def test_the_overview(word):
    assert all(f"irrun {command} " in irrun(word).stdout for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manuals_have_every_option_of_the_help(command):
    text = irrun(command, "--help").stdout
    assert f"Examples:\n  irrun {command} " in text
    options = set(re.findall(r"--[\w-]+", text))
    assert "--weights" in options
    for page in ("cli.md", "irrun.1"):
        assert options <= set(re.findall(r"--[\w-]+", (ROOT / "docs" / page).read_text().replace("\\-", "-")))


def test_the_version_is_the_project_s():
    assert (
        f"project(irrun VERSION {irrun('--version').stdout.split()[1]} "
        in (ROOT / "CMakeLists.txt").read_text()
    )
