"""Transcribes a WAV file with Whisper:  python transcribe.py FOLDER SPEECH.wav

FOLDER comes from `optimum-cli export openvino -m openai/whisper-tiny FOLDER`. It needs scipy and tokenizers.
The sound is cut every 30 seconds, so a word on a cut can be lost.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import irrun
import numpy as np
import scipy.io.wavfile
from numpy.typing import NDArray
from tokenizers import Tokenizer

Array = NDArray[Any]
RATE, WINDOW, HOP, CLIP = 16000, 400, 160, 30 * 16000


def read_sound(file: str) -> Array:
    """One channel at RATE, from -1 to 1."""
    rate, samples = scipy.io.wavfile.read(file)
    if samples.dtype.kind != "f":
        low, high = np.iinfo(samples.dtype).min, np.iinfo(samples.dtype).max + 1
        samples = (samples - (low + high) / 2) / ((high - low) / 2)
    spectrum = np.fft.rfft(samples.mean(1) if samples.ndim > 1 else samples, norm="forward")
    return np.fft.irfft(spectrum, len(samples) * RATE // rate, norm="forward")


def mel_filters(bands: int) -> Array:
    """Triangles of equal area, on a scale that is linear up to 1 kHz and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = [
        np.interp(hertz, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0]) for i in range(bands)
    ]
    return np.array(triangles)


def features(clip: Array, bands: int) -> Array:
    padded = np.pad(np.pad(clip, (0, CLIP - len(clip))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[:CLIP:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2
    levels = np.log10(np.maximum(mel_filters(bands) @ power.T, 1e-10))
    return np.asarray((np.maximum(levels, levels.max() - 8) + 4) / 4, np.float32)[None]


def tokens(decoder: irrun.Network, encoded: Array, settings: dict[str, Any]) -> Iterator[int]:
    """The decoder keeps the text so far, and what it derives from `encoded`, until its state is reset."""
    length = 0

    def step(*ids: int) -> Array:
        nonlocal length
        length += len(ids)
        given = {
            "input_ids": np.array([ids]),
            "encoder_hidden_states": encoded,
            "beam_idx": np.zeros(1, np.int32),
        }
        given["cache_position"] = np.arange(length - len(ids), length)
        return np.asarray(decoder({port.name: given[port.name] for port in decoder.inputs})[0][0, -1])

    decoder.reset_state()
    logits, task = step(settings["decoder_start_token_id"]), []
    if languages := settings.get("lang_to_id"):
        task = [
            max(languages.values(), key=lambda token: logits[token]),
            settings["task_to_id"]["transcribe"],
        ]
    logits = step(*task, settings["no_timestamps_token_id"])
    logits[settings["begin_suppress_tokens"]] = -np.inf
    while length < settings["max_length"]:
        logits[settings["suppress_tokens"]] = -np.inf
        token = int(logits[: settings["eos_token_id"] + 1].argmax())  # those after it are not text
        if token == settings["eos_token_id"]:
            return
        yield token
        logits = step(token)


def main(folder: Path, file: str) -> None:
    settings = json.loads((folder / "generation_config.json").read_text())
    bands = json.loads((folder / "preprocessor_config.json").read_text())["feature_size"]
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    encoder = irrun.Network(folder / "openvino_encoder_model.xml")
    decoder = irrun.Network(folder / "openvino_decoder_model.xml", last_position=True)
    sound = read_sound(file)
    for start in range(0, len(sound), CLIP):
        (encoded,) = encoder(features(sound[start : start + CLIP], bands))
        print(tokenizer.decode(list(tokens(decoder, encoded, settings))).strip(), flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2])
