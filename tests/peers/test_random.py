"""Random layers give OpenVINO's numbers for a seed, in the first run and in later ones."""

import numpy as np
from harness import case, f32, given, sweep

SEEDS = [
    {"global_seed": 7, "op_seed": 11},
    {"global_seed": 0, "op_seed": 3},
    {"global_seed": 2**40 + 5, "op_seed": 0},
]
LIMITS = {"f32": np.float32([-2, 3]), "i32": np.int32([-50, 1000]), "i64": np.int64([3, 100000])}

test_uniform = sweep(
    case("RandomUniform-8", given(shape), *limits, output_type=kind, alignment=alignment, runs=runs, **seeds)
    for kind, limits in LIMITS.items()
    for alignment in ("tensorflow", "pytorch")
    for shape, runs, seeds in zip(([3, 5], [7, 301], [70]), (1, 2, 3), SEEDS, strict=True)
)

test_multinomial = sweep(
    case(
        "Multinomial",
        f32(3, 37, low=0),
        samples,
        convert_type=kind,
        with_replacement=replaced,
        log_probs=logs,
        runs=2,
        **seeds,
    )
    for logs in (False, True)
    for replaced in (False, True)
    for samples, kind, seeds in zip((1, [20], 9), ("i32", "i64", "i32"), SEEDS, strict=True)
)
