"""Differential tests against OpenVINO; harness.py says how to write a case."""

import pytest

pytest.register_assert_rewrite("harness")


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("peers")
