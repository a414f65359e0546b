"""Generates with one runtime:  generation RUNTIME PATH THREADS ROUNDS LENGTH...

For each length of prompt it prints a line of JSON: each round's seconds to the first token and per later
token, the peak memory so far, and the last round's tokens. No two prompts start alike, so nothing is reused.
"""

from __future__ import annotations

import json
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

TOKENS = 48
Timed = tuple[float, float, list[int]]
Run = Callable[[list[int]], Timed]


def timed(stream: Iterator[int]) -> Timed:
    times, tokens = [time.perf_counter()], []
    for token in islice(stream, TOKENS):
        times.append(time.perf_counter())
        tokens.append(int(token))
    first, *later = (end - start for start, end in pairwise(times))
    return first, statistics.median(later), tokens


def irrun_text(precision: Any, path: str, threads: int) -> Run:
    import irrun

    model = irrun.Generator(path, threads, precision)
    return lambda prompt: timed(model.tokens(prompt, TOKENS, stop=()))


def genai_text(path: str, threads: int) -> Run:
    import openvino
    import openvino_genai

    pipeline = openvino_genai.LLMPipeline(path, "CPU", INFERENCE_NUM_THREADS=threads)

    def run(prompt: list[int]) -> Timed:
        result = pipeline.generate(
            openvino.Tensor(np.array([prompt])), max_new_tokens=TOKENS, ignore_eos=True
        )
        metrics = result.perf_metrics
        later = statistics.median(metrics.raw_metrics.m_durations[1:])  # microseconds
        return metrics.get_ttft().mean / 1e3, later / 1e6, list(result.tokens[0])

    return run


def llama_text(path: str, threads: int) -> Run:
    """Through its C interface, so that Python does no more for it than for irrun."""
    import llama_cpp as llama

    llama.llama_backend_init()
    settings = llama.llama_model_default_params()
    settings.use_extra_bufts = "amx_tile" not in Path("/proc/cpuinfo").read_text()  # with AMX they fail
    model = llama.llama_model_load_from_file(path.encode(), settings)
    sizes = llama.llama_context_default_params()
    sizes.n_ctx, sizes.n_threads, sizes.n_threads_batch = 1024, threads, threads
    context = llama.llama_init_from_model(model, sizes)
    vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))

    def stream(ids: list[int]) -> Iterator[int]:
        llama.llama_memory_clear(llama.llama_get_memory(context), False)
        while True:
            array = (llama.llama_token * len(ids))(*ids)
            if llama.llama_decode(context, llama.llama_batch_get_one(array, len(ids))):
                raise RuntimeError("llama_decode failed")
            ids = [
                int(np.ctypeslib.as_array(llama.llama_get_logits_ith(context, -1), (vocabulary,)).argmax())
            ]
            yield ids[0]

    return lambda prompt: timed(stream(prompt))


def speech(request: Any, call: Callable[[dict[str, Any]], Any]) -> Run:
    """Whisper's decoder, on a seeded stand-in for 30 seconds of encoded sound."""
    encoded = np.random.default_rng(0).standard_normal((1, 1500, 384), np.float32)

    def stream(ids: list[int]) -> Iterator[int]:
        request.reset_state()
        while True:
            inputs = {
                "input_ids": np.array([ids]),
                "encoder_hidden_states": encoded,
                "beam_idx": np.zeros(1, np.int32),
            }
            ids = [int(call(inputs)[0][0, -1].argmax())]
            yield ids[0]

    return lambda prompt: timed(stream(prompt))


def irrun_speech(path: str, threads: int) -> Run:
    import irrun

    network = irrun.Network(path, threads=threads)
    return speech(network, network)


def openvino_speech(path: str, threads: int) -> Run:
    import openvino

    request = (
        openvino.Core().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": threads}).create_infer_request()
    )
    return speech(request, partial(request.infer, share_inputs=True, share_outputs=True))


RUNTIMES: dict[str, Callable[[str, int], Run]] = {
    "irrun": partial(irrun_text, "f32"),
    "irrun-fast": partial(irrun_text, "fast"),
    "genai": genai_text,
    "llama": llama_text,
    "irrun-speech": irrun_speech,
    "openvino-speech": openvino_speech,
}


def main(runtime: str, path: str, threads: int, rounds: int, *lengths: int) -> None:
    run = RUNTIMES[runtime](path, threads)
    for length in lengths:
        prompts = (np.random.default_rng([length, i]).integers(100, 30000, length) for i in range(rounds + 1))
        firsts, laters, tokens = zip(*[run(prompt.tolist()) for prompt in prompts][1:], strict=True)
        (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        print(
            json.dumps({"first": firsts, "later": laters, "memory": [int(peak) * 1024], "tokens": tokens[-1]})
        )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
