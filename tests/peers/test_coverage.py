"""Every layer type that irrun shares with OpenVINO has a case."""

import importlib
from pathlib import Path

import binding
from harness import ALL_CASES

OURS_ALONE = {
    "BatchedIncrMeshIndexing",
    "BatchedMeshIndexing",
    "BatchedSetMeshIndexing",
    "DctChannelSelect",
    "IncrMeshIndexing",
    "MeshIndexing",
    "RegionRestrictedConvolution",
    "RegionRestrictedConvolutionBackwardData",
    "RegionRestrictedConvolutionBackwardFilter",
    "Resample",
    "SetMeshIndexing",
}


def test_every_layer_type_has_a_case():
    for path in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(path.stem)
    # In lower case, because IR spells a few types otherwise than OpenVINO's API does: ReLU, PReLU, SoftMax.
    covered = {node.get_type_name().lower() for one in ALL_CASES for node in one.build()[0].get_ops()}
    types = set(binding.layer_types()) - OURS_ALONE
    assert types
    assert sorted(name for name in types if name.lower() not in covered) == []
