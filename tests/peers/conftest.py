"""Differential tests against OpenVINO; harness.py says how to write a case."""

import sys

import pytest

# Importing OpenVINO reports usage over the network, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None

pytest.register_assert_rewrite("harness")


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("peers")
