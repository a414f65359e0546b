"""Writes SmolLM2 for llama.cpp, without a tokenizer:  gguf_export.py F16|Q8_0|Q4_0 FILE

As in optimum's exports, the table of embeddings keeps at least 8 bits.
"""

from __future__ import annotations

import sys
from pathlib import Path

import gguf
import transformers

SOURCE = "HuggingFaceTB/SmolLM2-135M-Instruct"


def main(kind: str, file: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(SOURCE)
    sizes, partial = model.config, file.with_suffix(".partial")
    depth = sizes.hidden_size // sizes.num_attention_heads
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_context_length(sizes.max_position_embeddings)
    writer.add_embedding_length(sizes.hidden_size)
    writer.add_block_count(sizes.num_hidden_layers)
    writer.add_feed_forward_length(sizes.intermediate_size)
    writer.add_head_count(sizes.num_attention_heads)
    writer.add_head_count_kv(sizes.num_key_value_heads)
    writer.add_layer_norm_rms_eps(sizes.rms_norm_eps)
    writer.add_rope_freq_base(sizes.rope_parameters["rope_theta"])
    writer.add_vocab_size(sizes.vocab_size)
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, sizes.num_hidden_layers)
    for name, parameter in model.named_parameters():
        weight = parameter.detach().float().numpy()
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves
            weight = weight.reshape(-1, 2, depth // 2, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
        stored = "F32" if weight.ndim == 1 else "Q8_0" if "embed" in name and kind == "Q4_0" else kind
        form = gguf.GGMLQuantizationType[stored]
        writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(weight, form), raw_dtype=form)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(file)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
