"""Boxes and scores for generated cases."""

import numpy as np


def generator(draw):
    return np.random.default_rng(draw.getrandbits(32))


def boxes(draw, *shape, scale=1.0):
    """Corners that overlap often, and reach a little beyond 0 and `scale`."""
    random = generator(draw)
    low = random.uniform(-0.1, 0.7, (*shape, 2))
    return (np.concatenate([low, low + random.uniform(0.02, 0.5, low.shape)], -1) * scale).astype("f4")


def whole_boxes(draw, *shape, size=4):
    """Corners on a small grid, so that boxes touch, coincide, are empty, or overlap by exactly a half."""
    random = generator(draw)
    low = random.integers(0, size, (*shape, 2))
    return np.concatenate([low, low + random.integers(0, size, low.shape)], -1).astype("f4")


def scores(draw, *shape, low=0.0):
    """All different, since no specification says how ties are broken."""
    count = int(np.prod(shape))
    return (low + (1 - low) * (generator(draw).permutation(count) + 0.37) / count).reshape(shape).astype("f4")


def numbered(images, corners):
    return np.column_stack([images, corners]).astype("f4")


def constantly(outputs):
    """An oracle for outputs that are known beforehand."""
    return lambda *_: outputs
