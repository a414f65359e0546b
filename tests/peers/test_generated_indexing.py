"""Generated cases of the layers that take indices."""

from generated import generated
from harness import case, f32, i32


@generated("Gather-7", "Gather")
def test_gather(draw, operator):
    shape = draw.shape()
    axis = draw.axis(len(shape))
    return case(operator, draw.operand(f32(*shape)), i32(3, low=0, high=shape[axis] - 1), axis)
