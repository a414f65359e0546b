"""Generated cases of MatMul, Einsum and attention."""

import numpy as np
from generated import generated
from harness import case, const, f32, given, i32


def size(draw):
    return draw.pick(1, 2, 3, draw.randint(4, 17), draw.randint(4, 17), draw.randint(18, 70))


def part_of(draw, batch):
    return [draw.pick(count, count, 1) for count in batch[draw.randint(0, len(batch)) :]]


@generated("floats", "integers")
def test_matmul(draw, variant):
    kind = f32 if variant == "floats" else i32
    rows, depth, columns = (size(draw) * draw.chance(0.98) for _ in range(3))
    batch, turned = draw.ints(draw.randint(0, 3), 1, 3), [draw.chance(), draw.chance()]
    a, b = (
        [depth] if draw.chance(0.1) else part_of(draw, batch) + matrix[:: -1 if turn else 1]
        for matrix, turn in zip(([rows, depth], [depth, columns]), turned, strict=True)
    )
    operands = draw.operand(kind(*a)), draw.pick(const, draw.operand)(kind(*b))
    return case("MatMul", *operands, transpose_a=turned[0], transpose_b=turned[1], tolerance=1e-4)


@generated()
def test_einsum(draw):
    sizes = {letter: draw.randint(1, 5) for letter in "abcD"}
    batch = draw.ints(draw.randint(0, 2), 1, 3) if draw.chance(0.3) else None
    kind, terms, operands = draw.pick(f32, f32, i32), [], []
    for _ in range(draw.randint(1, 3)):
        letters = (draw.choices if draw.chance(0.2) else draw.sample)(list(sizes), k=draw.randint(1, 3))
        shape = [sizes[letter] for letter in letters]
        if batch is not None:
            at = draw.randint(0, len(letters))
            shape[at:at] = part_of(draw, batch)
            letters.insert(at, "...")
        terms.append("".join(letters))
        operands.append(draw.operand(kind(*shape)))
    equation = ",".join(terms)
    if draw.chance(0.8):
        used = [letter for letter in sizes if letter in equation]
        kept = draw.sample(used, draw.randint(0, len(used))) + ["..."] * (batch is not None)
        equation += "->" + "".join(draw.sample(kept, len(kept)))
    # The CPU plugin loses dims under an ellipsis that it learns only in the run.
    unknown = batch is not None and any(operand.dynamic for operand in operands)
    oracle = (lambda *arrays: np.einsum(equation, *arrays)) if unknown else "cpu"
    return case("Einsum", *operands, equation=equation, tolerance=1e-4, oracle=oracle)


@generated()
def test_attention(draw):
    batch = draw.ints(draw.randint(1, 2), 1, 3)
    shared = [draw.pick(count, count, 1) for count in batch]
    queries, keys, depth, width = (size(draw) for _ in range(4))
    operands = [f32(*batch, queries, depth), f32(*shared, keys, depth), f32(*shared, keys, width)]
    causal = draw.chance(0.3)
    if not causal and draw.chance(0.7):
        shape = [*part_of(draw, batch), draw.pick(1, queries), keys]
        seen = np.reshape([draw.chance(0.7) for _ in range(np.prod(shape))], shape)
        seen[..., draw.randrange(keys)] = True
        operands.append(draw.pick(f32(*shape), given(seen), given(np.where(seen, 0, -np.inf), "f4")))
        operands += [draw.setting(draw.pick(0.1, 1.0, -0.5), "f4")] * draw.chance()
    return case("ScaledDotProductAttention", *operands, causal=causal, tolerance=2e-4)
