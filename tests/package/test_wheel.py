"""Installs the Python package in a fresh environment outside the checkout."""

import sys

from program import shell

SCRIPT = """
import sys, importlib.resources, irrun, numpy
red = numpy.zeros((1, 3, 8, 8))
red[:, 2] = 255
print(irrun.Network(sys.argv[1], threads=2)(red)[0].argmax())
print((importlib.resources.files(irrun) / "py.typed").is_file(), irrun.__file__.startswith(sys.prefix))
"""


def test_a_wheel_built_from_git(repository, classifier, tmp_path):
    shell(f"{sys.executable} -m venv env", tmp_path)
    unoptimised = {"SKBUILD_CMAKE_BUILD_TYPE": "None", "CFLAGS": "-O0"}  # only to save time
    shell(f"env/bin/pip wheel --no-deps git+{repository}", tmp_path, **unoptimised)
    shell("env/bin/pip install irrun-*.whl", tmp_path)
    (tmp_path / "script.py").write_text(SCRIPT)
    assert shell(f"env/bin/python script.py {classifier[0]}", tmp_path).split() == ["2", "True", "True"]
    assert "class 2 " in shell(f"env/bin/irrun {classifier[0]} -i {classifier[1]}", tmp_path).splitlines()[1]
