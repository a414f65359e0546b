"""A language model of one layer, as a folder like optimum's, and the same arithmetic in numpy."""

import json

import numpy as np
import tiny

WIDTH, CONTEXT, END = 16, 300, 1
# Tokens are single bytes, in the spelling of byte-level tokenizers; "é" is the last two.
PIECES = ["<s>", "</s>", *"abcdefghijklmnopqrstuvwxyz:Ġ", "Ã", "©"]
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{{ m.role[0] }}:{{ m.content }}{{ eos_token }}{% endfor %}a:"
)
random = np.random.default_rng(5)
TABLE, PLACES, KEYS, HEAD = (
    random.normal(size=(rows, WIDTH)).astype(np.float32)
    for rows in (len(PIECES), CONTEXT, WIDTH, len(PIECES))
)


def logits(ids, encoded=0):
    x = TABLE[ids] + PLACES[: len(ids)] + encoded
    weights = np.exp((x @ KEYS.T).astype(np.float64) @ x[-1] / 16)
    return HEAD @ (weights @ x / weights.sum() * 4 + x[-1])


def greedy(ids, count, encoded=0):
    ids = list(ids)
    for _ in range(count):
        ids.append(int(logits(ids, encoded).argmax()))
    return ids[len(ids) - count :]


class Graph(tiny.Graph):
    def op(self, kind, *inputs, shape=(1, -1, WIDTH), element="f32", **data):
        inputs = [x if isinstance(x, tiny.Tensor) else self.constant(np.asarray(x)) for x in inputs]
        return self.layer(
            kind, f"{kind}{len(self.layers)}", *inputs, result=(shape, element), version="opset13", **data
        )

    def cache(self, name, new, beams):
        shape = (1, 1, -1, WIDTH)
        declared = {"variable_id": name, "variable_type": "f32", "variable_shape": f"1,1,?,{WIDTH}"}
        past = self.op("Gather", self.op("ReadValue", shape=shape, **declared), beams, 0, shape=shape)
        whole = self.op("Concat", past, new, shape=shape, axis=2)
        self.op("Assign", whole, shape=shape, variable_id=name)
        return past, whole


def write_decoder(path, has_encoder=False, recurrent=False):
    g, heads = Graph(), (1, 1, -1, WIDTH)
    ids, beams = g.input("input_ids", (1, -1), "i64"), g.input("beam_idx", (1,), "i32")
    if has_encoder:
        encoded = g.op("ReduceSum", g.input("encoder_hidden_states", (1, -1, WIDTH)), [1], keep_dims="true")
    positions = (
        g.input("cache_position", (-1,), "i64") if has_encoder else g.input("position_ids", (1, -1), "i64")
    )
    x = g.op("Add", g.op("Gather", TABLE, ids, 0), g.op("Gather", PLACES, positions, 0))
    x = g.op("Unsqueeze", g.op("Add", x, encoded) if has_encoder else x, 1, shape=heads)
    past, keys = g.cache("k", g.op("MatMul", x, KEYS, shape=heads, transpose_b="true"), beams)
    values = g.cache("v", x, beams)[1]
    start, end = (
        g.op("Gather", g.op("ShapeOf", each, element="i64"), 2, 0, element="i64") for each in (past, keys)
    )
    rows, columns = (g.op("Range", first, end, 1, element="i64", output_type="i64") for first in (start, 0))
    mask = g.op("LessEqual", columns, g.op("Unsqueeze", rows, 1, element="i64"), element="boolean")
    if not has_encoder:
        real = g.op(
            "Convert",
            g.input("attention_mask", (1, -1), "i64"),
            element="boolean",
            destination_type="boolean",
        )
        mask = g.op("LogicalAnd", mask, real, element="boolean")
    if recurrent:
        g.op("Assign", g.op("Abs", g.op("ReadValue", np.float32([1]), variable_id="r")), variable_id="r")
    mixed = g.op(
        "ScaledDotProductAttention", x, keys, values, mask, np.float32(1 / 16), shape=heads, causal="false"
    )
    y = g.op("Squeeze", g.op("Add", g.op("Multiply", mixed, np.float32(4)), x), 1)
    g.save(path, g.op("MatMul", y, HEAD, shape=(1, -1, len(PIECES)), transpose_b="true"))


def write_tokenizer(folder):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
    tokenizer = {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
        "added_tokens": [{"id": i, "content": PIECES[i], "special": True, **flags} for i in range(2)],
        "pre_tokenizer": level,
        "decoder": level,
        "model": {"type": "BPE", "vocab": {piece: i for i, piece in enumerate(PIECES)}, "merges": []},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    special = {"bos_token": {"content": "<s>"}, "eos_token": "</s>", "chat_template": TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(special))


def write(folder, has_encoder=False, recurrent=False):
    write_decoder(folder / f"openvino{'_decoder' * has_encoder}_model.xml", has_encoder, recurrent)
    if has_encoder:
        g = Graph()
        g.save(
            folder / "openvino_encoder_model.xml",
            g.op("Gather", TABLE, g.input("input_ids", (1, -1), "i64"), 0),
        )
    settings = {"max_position_embeddings": CONTEXT, "eos_token_id": 9, "decoder_start_token_id": 0}
    (folder / "config.json").write_text(json.dumps(settings))
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [END]}))
    write_tokenizer(folder)
    return folder
