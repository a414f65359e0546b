"""The shapes of tensors under dynamic inputs.

The library infers static shapes only. So it is asked about several sizes of each dynamic axis, and a
dimension counts as static if all its answers agree. That serves descriptions: a run never relies on it.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence

from .. import _core
from .._arrays import Dims
from .._errors import Error
from ._shapes import UNBOUNDED, Dimension, PartialShape

ANY_SIZE = 64  # passes the strides of most networks

Choice = Callable[[Dimension, int], int]  # a size, from a dynamic dimension and its usual size


def _usual(_: Dimension, size: int) -> int:
    return size


def _least(_: Dimension, size: int) -> int:
    return 1


def _greatest(dimension: Dimension, size: int) -> int:
    return 2 * size if dimension._high == UNBOUNDED else dimension._high


def _sizes(shape: PartialShape, known: Dims, choose: Choice, only_axis: int | None) -> Dims:
    sizes = []
    for axis, dimension in enumerate(shape):
        usual = known[axis] if known and len(known) == len(shape) and known[axis] > 0 else ANY_SIZE
        usual = min(max(usual, dimension._low), dimension._high)
        size = choose(dimension, usual) if only_axis in (axis, None) else usual
        sizes.append(min(max(size, dimension._low), dimension._high))
    return tuple(sizes)


def _span(answers: Sequence[Dims], far: Sequence[Dims] | None) -> PartialShape:
    """The first answer is the usual one. A size has bounds only if it is the same in all of `far`."""
    ranked = [dims for dims in answers if dims is not None]
    if len(ranked) < len(answers) or len(set(map(len, ranked))) > 1:
        return PartialShape.dynamic()
    shape = PartialShape.dynamic(len(ranked[0]))
    for axis, sizes in enumerate(zip(*ranked, strict=True)):
        is_bounded = far is not None and all(dims and dims[axis] == sizes[0] for dims in far)
        if min(sizes) == max(sizes) or (is_bounded and min(sizes) > 0):
            shape[axis] = min(sizes), max(sizes)
    return shape


def infer_shapes(
    network: _core.Network, inputs: Sequence[PartialShape], known: Sequence[Dims], tensors: Sequence[int]
) -> list[PartialShape]:
    """`known` has sizes that each input has had. Static inputs that a layer cannot take are an error."""
    ids = array("i", tensors).tobytes()
    answers: dict[tuple[Dims, ...], list[Dims] | None] = {}

    def ask(choose: Choice, only_axis: int | None = None) -> list[Dims] | None:
        trial = tuple(_sizes(*pair, choose, only_axis) for pair in zip(inputs, known, strict=True))
        if trial not in answers:
            try:
                answers[trial] = _core.infer_shapes(network, list(trial), ids)
            except Error:
                answers[trial] = None
        return answers[trial]

    dynamic = [(axis, size) for shape in inputs for axis, size in enumerate(shape) if size.is_dynamic]
    if dynamic and all(shape.rank.is_static for shape in inputs) and ask(_usual):
        ends = [ask(_least), ask(_greatest)]
        far = [ask(_greatest, axis) for axis, size in dynamic if size._high == UNBOUNDED]
        for axis, _ in dynamic:
            ask(_least, axis)
            ask(_greatest, axis)
        found = list(filter(None, answers.values()))
        if len(found) > 1:
            return [
                _span(shapes, [answer[index] for answer in far if answer] if all(ends + far) else None)
                for index, shapes in enumerate(zip(*found, strict=True))
            ]
    return list(map(PartialShape, _core.infer_shapes(network, [shape._plain() for shape in inputs], ids)))


def narrowest(inferred: PartialShape, declared: PartialShape) -> PartialShape:
    """What was inferred, and where that is dynamic what was declared."""
    if inferred.rank.is_dynamic:
        return declared
    if inferred.rank != declared.rank:
        return inferred
    return PartialShape(
        [old if old.refines(new) else new for new, old in zip(inferred, declared, strict=True)]
    )
