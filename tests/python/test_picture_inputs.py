"""What `irr_network_take_pictures` makes of an input's layout and type."""

import irrun
import numpy as np
import pytest
import tiny

RGB = np.random.default_rng(0).integers(0, 256, (1, 3, 5, 3), np.uint8)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "NCWH", "HWCN"])
def test_the_declared_layout_is_followed(tmp_path, layout):
    expected = np.einsum(f"NHWC->{layout}", RGB)
    network = irrun.Network(tiny.with_layout(tmp_path, expected.shape, layout), pictures=irrun.Pictures())
    assert np.array_equal(network(RGB)[0], expected)


def test_signed_bytes_need_a_mean(tmp_path):
    path = tiny.passthrough(tmp_path, (1, 3, 3, 5), "i8")
    with pytest.raises(ValueError, match="i8 cannot hold"):
        irrun.Network(path, pictures=irrun.Pictures())
    (y,) = irrun.Network(path, pictures=irrun.Pictures(mean=128))(RGB)
    assert np.array_equal(y, RGB.transpose(0, 3, 1, 2) - 128.0)
