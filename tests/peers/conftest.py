"""Differential tests against OpenVINO; harness.py says how to write a case."""

import sys
from contextlib import closing

import pytest

# Importing OpenVINO reports usage over the network, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None

pytest.register_assert_rewrite("harness")


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("peers")


def pytest_addoption(parser):
    parser.addoption("--cases", type=int, default=200, help="generated cases per test")
    parser.addoption("--seed", type=int, help="run only the generated case of this seed")


@pytest.fixture(scope="session")
def seeds(pytestconfig):
    seed = pytestconfig.getoption("seed")
    return range(pytestconfig.getoption("cases")) if seed is None else [seed]


@pytest.fixture(scope="session")
def openvino():
    from oracle import Apart

    with closing(Apart()) as process:
        yield process
