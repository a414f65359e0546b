"""The three layers of sparse attention. Functions written from the specification stand in for OpenVINO
where its CPU plugin lacks a layer or a form of it."""

import numpy as np
from harness import case, const, f32, given, sweep

BLOCK = 3


def masked(query, key, value, blocks, counts, lengths, scale, sinks):
    """Not causal, and two queries share a list."""
    tokens = np.arange(key.shape[2]) - key.shape[2] + lengths[:, None]
    listed = np.where(np.arange(blocks.shape[3]) < counts[..., None], blocks, -99)
    mask = (listed[..., None] == tokens[:, None, None, None] // BLOCK).any(3).repeat(2, 1).repeat(2, 2)
    powers = np.exp(scale * query @ key.repeat(2, 1).swapaxes(2, 3)) * mask[:, :, : query.shape[2]]
    return powers / (powers.sum(3, keepdims=True) + np.exp(sinks)[:, None, None]) @ value.repeat(2, 1)


def attention(lengths, *more, lists=2, queries=1, **keywords):
    """Each list has some of the blocks that are complete at its query."""
    random, rows = np.random.default_rng(0), (2, lists, -(-5 // queries))
    complete = np.maximum(np.reshape(lengths or 14, (-1, 1, 1)) - 4 + np.arange(rows[2]), 0) // BLOCK
    blocks = np.argsort(random.random((*rows, 4)) + (np.arange(4) >= complete[..., None]))
    counts = np.minimum(random.integers(0, 4, rows), complete)
    integers = [given(np.int32(array)) for array in (blocks, counts, lengths) if array is not None]
    operands = f32(2, 4, 5, 19), f32(2, 2, 14, 19), f32(2, 2, 14, 7), *integers, *more
    return case("SparseAttention-17", *operands, key_block_size=BLOCK, query_block_size=queries, **keywords)


test_attention = sweep(
    attention(None),
    attention(None, lists=4, causal=False),
    attention([14, 3], lists=1),
    attention([13]),
    attention([14, 8], const(0.3), f32(4), queries=2, causal=False, oracle=masked),
)


def best_blocks(query, keys, lengths, weights):
    """Two lists of two blocks."""
    n, heads, steps, _ = query.shape
    products = np.maximum(query @ keys[:, None].swapaxes(2, 3), 0) * weights.swapaxes(1, 2)[..., None]
    scores = products.reshape(n, 2, heads // 2, steps, -1).sum(2)
    visible = np.maximum(lengths[:, None, None] - steps + np.arange(steps) + 1, 0).repeat(2, 1) // BLOCK
    scores[np.arange(keys.shape[1]) >= visible[..., None]] = -np.inf
    best = np.argsort(-scores, kind="stable")[..., :2]
    return [np.int32(np.where(np.arange(2) < visible[..., None], best, -1)), np.int32(np.minimum(visible, 2))]


test_indexer = sweep(
    case(
        "SparseAttentionIndexer-17",
        f32(2, 4, 9, 19),
        f32(2, 7, 19),
        given(np.int32([22, 7])),
        f32(2, 9, 4),
        key_block_size=BLOCK,
        token_budget=2 * BLOCK,
        num_selection_heads=2,
        oracle=best_blocks,
    ),
)


def block_keys(keys, past_blocks, lengths, cosines, sines, gains, open_keys, open_angles):
    blocks = np.zeros((len(keys), max(lengths) // BLOCK, keys.shape[2]), np.float32)
    next_keys, next_angles = np.zeros_like(open_keys), np.zeros_like(open_angles)
    for n, length in enumerate(lengths):
        new = min(length, keys.shape[1])
        kept, carried = divmod(length - new, BLOCK)
        tokens = np.concatenate([open_keys[n, :carried], keys[n, -new:]])
        angles = np.concatenate(
            [open_angles[[n] * carried], np.hstack([cosines[n, -new:], sines[n, -new:]])]
        )[::BLOCK]
        whole, rest = divmod(len(tokens), BLOCK)
        made = tokens[: whole * BLOCK].reshape(whole, BLOCK, keys.shape[2]).mean(1)
        made *= gains / np.sqrt((made**2).mean(1, keepdims=True) + 1e-6)
        made[:, :4] = (
            made[:, :4] * angles[:whole, :4] + np.hstack([-made[:, 2:4], made[:, :2]]) * angles[:whole, 4:]
        )
        blocks[n, : kept + whole] = np.concatenate([past_blocks[n, :kept], made])
        next_keys[n, :rest] = tokens[whole * BLOCK :]
        next_angles[n] = angles[-1] * (rest > 0)
    return [blocks, next_keys, next_angles]


test_block_keys = sweep(
    case(
        "QSAPrepare-17",
        f32(2, steps, 6),
        f32(2, 3, 6),
        given(np.int32(lengths)),
        f32(2, steps, 4),
        f32(2, steps, 4),
        f32(6),
        f32(2, BLOCK - 1, 6),
        f32(2, 8),
        key_block_size=BLOCK,
        oracle=block_keys,
    )
    for steps, lengths in ((7, [7, 5]), (1, [12, 8]), (5, [15, 7]))
)
