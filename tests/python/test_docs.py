"""Runs the code that the docs and the examples show, and checks the names and links in them."""

import json
import os
import re
import shlex
import subprocess
import sys
import xml.etree.ElementTree as ET
from itertools import pairwise

import irrun
import numpy as np
import pytest
import tiny
from PIL import Image
from program import BUILD, ROOT, blocks, outputs, refusal, saved, shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, timeout=120, **options)


def compile_c(source, program, *flags):
    link = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lirrun"]
    output_of(
        "cc",
        "-std=c11",
        "-Wall",
        "-Wextra",
        "-Werror",
        f"-I{ROOT}/include",
        source,
        "-o",
        program,
        *link,
        *flags,
    )
    return program


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """Stands for the root of the repository after `./dev demo`."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("networks", "docs"):
        (folder / name).symlink_to(ROOT / name)
    report = output_of(sys.executable, "networks/demo.py", "--irrun", BUILD / "irrun", cwd=folder)
    bilinear, ours = map(float, re.findall(r"PSNR ([\d.]+)", report))
    assert ours > bilinear + 1
    return folder


def run_shell(script, folder):
    return shell(script, folder, PATH=f"{BUILD}:{os.environ['PATH']}")


def check_written(path):
    """A file that a command says it writes must be whole, and hold more than one value."""
    if path.is_dir():
        assert [check_written(file) for file in path.iterdir()]
    elif path.suffix == ".npy":
        assert 0 < np.ptp(np.load(path)) < np.inf
    elif path.suffix == ".png":
        assert np.ptp(np.asarray(Image.open(path))) > 0
    elif path.suffix == ".json":
        assert json.loads(path.read_text())
    elif path.suffix == ".xml":
        assert irrun.Network(path).outputs
    else:
        assert path.suffix == ".svg"
        assert len(list(ET.parse(path).iter())) > 10


# What each command has to say.
REPORTS = {
    "run": r"f32|wrote|ran \d+ files",
    "bench": r"\d ms",
    "info": r"f32",
    "check": r"\d tensors match",
    "upgrade": r"",
}


@pytest.mark.parametrize("page", ["docs/cli.md", "docs/from-openvino.md", "docs/wrong-results.md"])
def test_commands(checkout, page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    assert lines
    for line in lines:
        words = shlex.split(line, comments=True)
        report = run_shell(f"{{ {line}\n}} 2>&1", checkout) if words else ""
        assert "warning" not in report, line
        if words[:1] == ["irrun"] and ">" not in words:
            assert re.search(REPORTS.get(words[1], REPORTS["run"]), report), line
        written = [path for flag, path in pairwise(words) if flag in ("-o", "--trace", ">")]
        for path in written + (words[3:4] if words[1:2] == ["upgrade"] else []):
            check_written(checkout / path)


def test_the_readme_s_commands(tmp_path):
    tiny.identity(tmp_path, (1, 3, 8, 8))
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (9, 9), "red").save(tmp_path / "photos/cat.jpg")
    (tmp_path / "names.txt").write_text("cat\n")
    (script,) = (block for block in blocks("README.md", "sh") if block.startswith("irrun "))
    run_shell("cp net.xml old.xml; cp net.bin old.bin\n" + script, tmp_path)
    assert (tmp_path / "found/cat.boxes.png").exists()
    assert (tmp_path / "new.xml").exists()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python(monkeypatch, page):
    monkeypatch.chdir(ROOT)
    names = {}
    exec("".join(blocks(page, "python")), names)
    assert names["net"].threads == 2


def test_the_changed_lines(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec("".join(blocks("docs/from-openvino.md", "python")), names)
    assert np.array_equal(names["compiled"]()[0], names["result"])


def test_c(tmp_path):
    program, *snippets, _ = blocks("docs/c-api.md", "c")
    source = tmp_path / "page.c"
    source.write_text(program.replace("/* The snippets below go here. */", "".join(snippets)))
    first, *profile = output_of(compile_c(source, tmp_path / "page"), cwd=ROOT).splitlines()
    assert first == "96 x 64"
    assert any("convolution" in line for line in profile)


def test_the_classify_example(tmp_path):
    program = compile_c(ROOT / "examples/classify.c", tmp_path / "classify", "-lpng")
    Image.new("RGB", (30, 20), "red").save(tmp_path / "red.png")
    lines = output_of(program, tiny.colour_classifier(tmp_path), tmp_path / "red.png").splitlines()
    assert lines[0] == "class 2, score 1.000"


def test_the_serve_example(tmp_path):
    program = compile_c(ROOT / "examples/serve.c", tmp_path / "serve")
    lines = output_of(program, tiny.identity(tmp_path, (1, 100), 3)).splitlines()
    assert sorted(lines) == sorted(f"job {job}: {3 * job}" for job in range(20))


def test_the_custom_layer(tmp_path):
    extension = compile_c(
        ROOT / "examples/soft_threshold.c", tmp_path / "soft_threshold.so", "-shared", "-fPIC"
    )
    (tmp_path / "test.c").write_text(blocks("docs/c-api.md", "c")[-1])
    output_of(compile_c(tmp_path / "test.c", tmp_path / "test"), cwd=tmp_path)

    graph = tiny.Graph()
    layer = graph.layer("SoftThreshold", "y", graph.input("x", (2,)), version="extension", **{"lambda": 2})
    network, x = graph.save(tmp_path / "net.xml", layer), saved(tmp_path / "x.npy", np.float32([-5, 1]))
    assert outputs(network, "-i", x, "-l", extension)[0].tolist() == [-3, 0]
    assert "SoftThreshold" in refusal("run", network, "-i", x)
    assert irrun.Network(network, extensions=[extension])([-5, 1])[0].tolist() == [-3, 0]


def test_the_worked_example_compiles(tmp_path):
    header, kernel, layer = blocks("docs/development.md", "c")
    (tmp_path / "layers/kernels").mkdir(parents=True)
    (tmp_path / "layers/kernels/shrink.h").write_text(header)
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-DIRR_TARGET_PORTABLE"]
    for source in (kernel, layer):
        includes = [f"-I{folder}" for folder in (tmp_path, ROOT, ROOT / "include")]
        output_of("cc", *flags, *includes, "-fsyntax-only", "-xc", "-", input=source)


def anchors(page):
    """As GitHub makes them from headings."""
    text = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)]+)", page.read_text())
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize(
    "page", ["docs/c-api.md", "docs/limits.md", "docs/from-openvino.md", "docs/wrong-results.md"]
)
def test_named_functions_exist(page):
    headers = "".join(header.read_text() for header in (ROOT / "include/irrun").iterdir())
    assert {
        name for name in re.findall(r"\birr_\w+", (ROOT / page).read_text()) if name not in headers
    } == set()


def test_the_library_exports_the_listed_symbols():
    exported = output_of("nm", "-D", "--defined-only", "--format=just-symbols", BUILD / "libirrun.so").split()
    assert sorted(exported) == (ROOT / "cmake/exported_symbols.txt").read_text().split()
    assert all(name.startswith("irr_") for name in exported)
