"""Builds the first example from outside the checkout, in the ways that docs/c-api.md shows."""

import os
import shutil

import pytest
from program import BUILD, ROOT, blocks, shell

ANSWER = "class 2, score 1.000\nclass 0, score 0.000\nclass 1, score 0.000\n"
FIND_PACKAGE, FETCH_CONTENT = blocks("docs/c-api.md", "cmake")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after the installation, which must not matter."""
    folder = tmp_path_factory.mktemp("installed")
    shell(f"cmake --install {BUILD} --prefix {folder}/first")
    return (folder / "first").rename(folder / "prefix")


def build_with_cmake(folder, language, snippet, definitions):
    source = {"C": "app.c", "CXX": "app.cpp"}[language]
    shutil.copy(ROOT / "examples/classify.c", folder / source)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.18)\nproject(app {language})\nadd_executable(app {source})\n"
        f"{snippet}target_link_libraries(app PRIVATE png)\n"
    )
    shell(f"cmake -S . -B build {definitions} && cmake --build build -j {os.cpu_count()}", folder)
    return folder / "build/app"


def test_the_program_and_its_man_page(prefix, classifier):
    assert "class 2 " in shell(f"{prefix}/bin/irrun {classifier[0]} -i {classifier[1]}").splitlines()[1]
    page = shell(f"man --warnings -l {prefix}/share/man/man1/irrun.1 2>&1")
    assert "EXIT STATUS" in page
    assert "warning" not in page


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(prefix, classifier, tmp_path, static):
    (library,) = prefix.rglob("libirrun.so.0")
    flags = "-static $(pkg-config --static" if static else "$(pkg-config"
    shell(
        f"cc {ROOT}/examples/classify.c {flags} --cflags --libs irrun libpng)",
        tmp_path,
        PKG_CONFIG_PATH=library.with_name("pkgconfig"),
    )
    assert (
        shell(f"./a.out {classifier[0]} {classifier[1]}", tmp_path, LD_LIBRARY_PATH=library.parent) == ANSWER
    )
    assert ("[libirrun.so.0]" in shell("readelf -d a.out", tmp_path)) != static


@pytest.mark.parametrize("language", ["C", "CXX"])
@pytest.mark.parametrize("static", [False, True])
def test_find_package(prefix, classifier, tmp_path, language, static):
    snippet = FIND_PACKAGE.replace("irrun::irrun", "irrun::static") if static else FIND_PACKAGE
    app = build_with_cmake(tmp_path, language, snippet, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert shell(f"{app} {classifier[0]} {classifier[1]}") == ANSWER
    assert ("[libirrun.so.0]" in shell(f"readelf -d {app}")) != static


def test_fetch_content(repository, classifier, tmp_path):
    definitions = f"-DIRRUN_URL={repository} -DIRRUN_COMMIT=main -DCMAKE_C_FLAGS=-O0"  # -O0 only saves time
    app = build_with_cmake(tmp_path, "CXX", FETCH_CONTENT, definitions)
    assert shell(f"{app} {classifier[0]} {classifier[1]}") == ANSWER


def test_the_debian_package(tmp_path):
    shell(f"cpack -B {tmp_path}", BUILD)
    (package,) = tmp_path.glob("irrun_*.deb")
    files = {
        os.path.basename(line.split()[5]) for line in shell(f"dpkg-deb --contents {package}").splitlines()
    }
    assert {
        "irrun",
        "libirrun.so.0",
        "libirrun.a",
        "irrun.h",
        "irrun.pc",
        "irrun-config.cmake",
        "irrun.1",
    } <= files
    needed = shell(f"dpkg-deb --field {package} Depends")
    assert "libxml2" in needed
    assert "libopenblas0-serial" in needed
