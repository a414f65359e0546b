"""The `limits` of a Network."""

import pickle

import irrun
import numpy as np
import pytest
import tiny


@pytest.mark.parametrize("name", irrun.Limits.__annotations__)
def test_each_key_sets_its_own_limit(tmp_path, name):
    low = {
        "xml_bytes": 99,
        "nesting": 0,
        "layers": 2,
        "rank": 1,
        "dimension": 2,
        "loop_trips": 4,
        "memory": 9,
    }
    high = {
        "xml_bytes": 9999,
        "nesting": 1,
        "layers": 99,
        "rank": 2,
        "dimension": 3,
        "loop_trips": 5,
        "memory": 2**33,
    }
    if name in ("nesting", "loop_trips"):
        path, inputs, expected = tiny.counter(tmp_path), [5, [1]], [6]
    else:
        path, inputs, expected = tiny.identity(tmp_path, (1, 3), 2), [[[1, 2, 3]]], [[2, 4, 6]]
    assert irrun.Network(path, limits={name: high[name]})(*inputs)[0].tolist() == expected
    with pytest.raises(irrun.LimitError, match=name.upper()):
        irrun.Network(path, limits={name: low[name]})(*inputs)


def test_a_limit_can_be_raised(tmp_path):
    path = tiny.counter(tmp_path, depth=17)
    with pytest.raises(irrun.LimitError, match="limit of 16"):
        irrun.Network(path)
    assert irrun.Network(path, limits=irrun.Limits(nesting=17))(1, [1])[0].tolist() == [2]


def test_a_pickle_keeps_the_limits_that_were_given(tmp_path):
    limits = {"dimension": 4}
    net = irrun.Network(tiny.identity(tmp_path, (-1,), 2), limits=limits)
    limits["dimension"] = 5
    net = pickle.loads(pickle.dumps(net))
    with pytest.raises(irrun.LimitError, match="limit of 4"):
        net(np.ones(5))
    assert net(np.ones(4))[0].tolist() == [2] * 4


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"loop-trips": 1}, "'loop-trips'.*loop_trips"),
        ({"rank": 9}, "RANK"),
        ({"memory": -1}, "MEMORY"),
        ({"memory": 2**64}, "'memory' takes an int"),
        ({"memory": "1G"}, "'memory' takes an int"),
    ],
)
def test_wrong_limits(tmp_path, limits, message):
    with pytest.raises(irrun.ArgumentError, match=message):
        irrun.Network(tiny.identity(tmp_path, (1, 3)), limits=limits)
