"""Language and speech models: time per token, time to the first token, and memory."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import exports
import llama_peer
from results import BANDWIDTH, GENAI, IRRUN, IRRUN_F32, LLAMA, OPENVINO_DEFAULT, Measurement, Row
from runtimes import WORKERS
from workers.generation import TOKENS

from .context import Context

LENGTHS = (128, 896)
SPEECH_PROMPT = 4
MOST_ROUNDS = 3


@dataclass(frozen=True)
class Outcome:
    """A worker's figures for one prompt, or why it has none."""

    figures: dict[str, Any]
    failure: str = ""

    def enter(self, row: Row, column: str, key: str) -> None:
        if self.failure:
            row.failures[column] = self.failure
            return
        values = self.figures[key]
        middle = statistics.median(values)
        row.columns[column] = Measurement(middle, statistics.median(abs(x - middle) for x in values) / middle)


def work(context: Context, python: str | Path, runtime: str, path: Path, *lengths: int) -> list[Outcome]:
    numbers = max(context.threads), min(context.budget.rounds, MOST_ROUNDS), *lengths
    done = subprocess.run(
        [python, WORKERS / "generation.py", runtime, path, *map(str, numbers)],
        env=os.environ | {"PYTHONPATH": str(context.runtimes.build / "python")},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        return [Outcome({}, (done.stderr.splitlines() or [f"status {done.returncode}"])[-1])] * len(lengths)
    return [Outcome(json.loads(line)) for line in done.stdout.splitlines()]


def bandwidth(context: Context) -> float:
    program = context.runtimes.build / "bench/bandwidth"
    program.parent.mkdir(exist_ok=True)
    flags = ["-std=c11", "-D_GNU_SOURCE", "-O2", "-pthread"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, WORKERS / "bandwidth.c", "-o", program], check=True)
    return float(subprocess.check_output([program, str(max(context.threads))]))


def bytes_per_token(folder: Path, length: int) -> int:
    """The weights, and the f32 keys and values of the text so far."""
    sizes = json.loads((folder / "config.json").read_text())
    width = sizes["hidden_size"] // sizes["num_attention_heads"] * sizes["num_key_value_heads"]
    cache: int = 8 * sizes["num_hidden_layers"] * width * (length + TOKENS // 2)
    return (folder / "openvino_model.bin").stat().st_size + cache


def language(context: Context, name: str, rate: float) -> Iterator[Row]:
    folder, threads = exports.FOLDER / name, max(context.threads)
    exact, fast = (work(context, sys.executable, each, folder, *LENGTHS) for each in ("irrun", "irrun-fast"))
    peers = {}
    if "openvino" in context.peers:
        context.runtimes.versions[GENAI] = exports.GENAI_VERSION
        peers[GENAI] = work(context, exports.PYTHON, "genai", folder, *LENGTHS)
    if "llama" in context.peers and (file := llama_peer.model_like(name)):
        context.runtimes.versions["llama-cpp-python"] = llama_peer.VERSION
        peers[LLAMA] = work(context, exports.PYTHON, "llama", file, *LENGTHS)
    for i, length in enumerate(LENGTHS):
        for table, key, unit, ours in (
            ("token", "later", "seconds", {IRRUN: exact}),
            ("first-token", "first", "seconds", {IRRUN: fast, IRRUN_F32: exact}),
            ("generation-memory", "memory", "bytes", {IRRUN: exact}),
        ):
            row = Row(table, f"{name}, prompt of {length}", threads, ["generation"], unit)
            for column, outcomes in (ours | peers).items():
                outcomes[i].enter(row, column, key)
            if table == "token":
                row.columns[BANDWIDTH] = Measurement(bytes_per_token(folder, length) / rate)
            yield row


def speech(context: Context) -> Row:
    xml = exports.FOLDER / exports.WHISPER / "openvino_decoder_model.xml"
    row = Row("speech-token", exports.WHISPER, max(context.threads), ["generation"])
    runtimes = {IRRUN: "irrun-speech"} | (
        {OPENVINO_DEFAULT: "openvino-speech"} if "openvino" in context.peers else {}
    )
    for column, runtime in runtimes.items():
        work(context, sys.executable, runtime, xml, SPEECH_PROMPT)[0].enter(row, column, "later")
    return row


def generation(context: Context) -> Iterator[Row]:
    names = [
        name
        for name in (*exports.LANGUAGE_MODELS, exports.WHISPER)
        if context.selected(name, ["generation"]) and exports.folder_available(name)
    ]
    rate = bandwidth(context) if names else 0
    for name in names:
        yield from [speech(context)] if name == exports.WHISPER else language(context, name, rate)
