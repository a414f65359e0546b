"""The settings that an export keeps beside its networks."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .._errors import FileError

CONTEXT_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, ValueError) as failure:
        raise FileError(f"{file}: cannot read it: {getattr(failure, 'strerror', failure)}") from None


def read_settings(file: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    try:
        settings = json.loads(read_text(file)) if file.exists() else {}
    except ValueError as failure:
        raise FileError(f"{file}: is not JSON: {failure}") from None
    if not isinstance(settings, dict):
        raise FileError(f"{file}: is not a JSON object")
    return settings


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.decoder, self.encoder = path / "openvino_model.xml", None
        if not self.decoder.exists():
            self.decoder = path / "openvino_decoder_model.xml"
            self.encoder = path / "openvino_encoder_model.xml"
        if not self.decoder.exists():
            raise FileError(f"{path}: is no folder with openvino_model.xml or {self.decoder.name}")
        model = read_settings(path / "config.json")
        generation = read_settings(path / "generation_config.json")
        layers = (model.get("text_config") or {}, model, generation)
        self.settings = {key: value for layer in layers for key, value in layer.items() if value is not None}

    @property
    def context(self) -> int | None:
        return next((int(self.settings[key]) for key in CONTEXT_KEYS if key in self.settings), None)

    @property
    def end_tokens(self) -> tuple[int, ...]:
        ids = self.settings.get("eos_token_id", [])
        return tuple(ids) if isinstance(ids, list) else (ids,)

    @property
    def start_token(self) -> int:
        if "decoder_start_token_id" not in self.settings:
            raise FileError(f"{self.path / 'config.json'}: has no decoder_start_token_id")
        return int(self.settings["decoder_start_token_id"])
