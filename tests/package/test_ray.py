"""Runs the Ray example on a Ray instance of its own, on loopback."""

import csv
import sys
from pathlib import Path

from PIL import Image
from program import BUILD, ROOT, shell

DRIVER = """
import ray, runpy, sys
ray.init("local", num_cpus=3, include_dashboard=False, object_store_memory=100 << 20)
assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_a_folder_is_scored_by_two_actors(classifier, tmp_path):
    (tmp_path / "photos").mkdir()
    expected = {f"{index}.png": index % 3 for index in range(9)}
    for index, name in enumerate(expected):
        Image.new("RGB", (10 + index, 12), ("blue", "lime", "red")[index % 3]).save(
            tmp_path / "photos" / name
        )
    (tmp_path / "driver.py").write_text(DRIVER)
    # Without this file Ray asks the cloud metadata services where it runs, even with usage reporting off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    table = shell(
        f"{sys.executable} driver.py {ROOT}/examples/score_with_ray.py {classifier[0]} photos --actors 2",
        tmp_path,
        HOME=tmp_path,
        PYTHONPATH=BUILD / "python",
        RAY_USAGE_STATS_ENABLED=0,
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0,  # on any system, this keeps a single node on loopback
    )
    rows = csv.DictReader(table.splitlines())
    assert {Path(row["path"]).name: int(row["class"]) for row in rows} == expected
