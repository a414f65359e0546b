"""Generated cases of the Fourier transforms."""

from functools import partial

import numpy as np
from generated import generated
from harness import case, const, f32


def real_transform(operator, x, axes, sizes=None):
    if operator == "IRDFT":
        x = x[..., 0] + 1j * x[..., 1]
    whole = [x.shape[axis] for axis in axes]
    if operator == "IRDFT":
        whole[-1] = 2 * (whole[-1] - 1)
    sizes = whole if sizes is None else np.where(sizes < 0, whole, sizes).tolist()
    if operator == "IRDFT":
        return np.fft.irfftn(x, sizes, axes).astype("f4")
    y = np.fft.rfftn(x, sizes, axes)
    return np.stack([y.real, y.imag], -1).astype("f4")


@generated("DFT", "IDFT", "RDFT", "IRDFT")
def test_transform(draw, operator):
    shape = draw.shape(ranks=(1, 4), sizes=(1, 8))
    axes = draw.axes(len(shape), least=1)
    sizes = [draw.pick(-1, draw.randint(1, 12)) for _ in axes]
    if operator == "IRDFT":
        shape[axes[-1]] = max(shape[axes[-1]], 2)
    sized, index = draw.chance(), draw.pick("i4", "i8")
    return case(
        operator,
        draw.operand(f32(*shape, *[2] * (operator != "RDFT"))),
        (const if "R" in operator else draw.setting)(axes, index),
        *[draw.setting(sizes, index)] * sized,
        tolerance=1e-4,
        # With sizes, or axes that are inputs, the CPU plugin's real transforms return garbage or crash.
        oracle=partial(real_transform, operator) if sized and "R" in operator else "cpu",
    )


@generated()
def test_stft(draw):
    size, index = draw.randint(1, 17), draw.pick("i4", "i8")
    return case(
        "STFT",
        draw.operand(f32(*[draw.randint(1, 3)] * draw.chance(), size + draw.randint(0, 30))),
        draw.operand(f32(draw.pick(size, draw.randint(1, size)))),
        draw.setting(size, index),
        draw.setting(draw.randint(1, 20), index),
        transpose_frames=draw.chance(),
        tolerance=1e-4,
    )


@generated()
def test_istft(draw):
    size, index = draw.randint(2, 17), draw.pick("i4", "i8")
    return case(
        "ISTFT",
        draw.operand(f32(*[draw.randint(1, 3)] * draw.chance(), size // 2 + 1, draw.randint(1, 6), 2)),
        draw.operand(f32(draw.pick(size, draw.randint(1, size)), low=0.5)),
        draw.setting(size, index),
        draw.setting(draw.randint(1, size + 2), index),
        *[draw.setting(draw.randint(1, 60), index)] * draw.chance(),
        center=draw.chance(),
        normalized=draw.chance(),
        tolerance=1e-4,
    )
