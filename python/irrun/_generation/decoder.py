"""Drives a network with state, and knows which tokens that state holds."""

from __future__ import annotations

import threading
from dataclasses import dataclass

import numpy as np

from .._arrays import Array
from .._errors import UnsupportedError
from .._network import Network

# A long prompt goes in chunks, which bounds its memory and lets all prompts share one compiled form.
CHUNK = 128
INPUTS = {"input_ids", "attention_mask", "position_ids", "cache_position", "token_type_ids", "beam_idx"}
FROM_ENCODER = {"encoder_hidden_states", "encoder_attention_mask"}


@dataclass(eq=False)
class Text:
    """Tokens that are only ever appended to. `source` is what an encoder read, and `encoded` what it gave."""

    ids: list[int]
    source: list[int] | None = None
    encoded: Array | None = None


class Decoder:
    def __init__(self, network: Network, name: str, has_encoder: bool) -> None:
        self.names = [port.name for port in network.inputs]
        if not network.states:
            raise UnsupportedError(
                f"{name}: has no state; export it with a task that ends in -with-past, "
                "and without --disable-stateful"
            )
        if unknown := sorted(set(self.names) - INPUTS - (FROM_ENCODER if has_encoder else set())):
            raise UnsupportedError(f"{name}: a generator has nothing to give the inputs {unknown}")
        self.request = network.request()
        self.can_trim = all(state.kind != "recurrent" for state in network.states)
        self.only_grows = all(state.kind == "growing" for state in network.states)
        self.lock = threading.Lock()
        self.held, self.length = Text([]), 0  # the state has at least the first `length` of these
        self.exact = True  # and no more

    def logits(self, text: Text) -> Array:
        """Those of the token after the text."""
        with self.lock:
            if text is not self.held or not self.exact or self.length == len(text.ids):
                self.rewind(text)
            while True:
                left = len(text.ids) - self.length
                logits = self.advance(CHUNK if left > CHUNK * 3 // 2 else left)
                if self.length == len(text.ids):
                    return logits

    def rewind(self, text: Text) -> None:
        most = min(self.length, len(text.ids) - 1) if text.source == self.held.source else 0
        shared = next((i for i in range(most) if text.ids[i] != self.held.ids[i]), most)
        is_there, self.exact = self.exact and shared == self.length, False
        self.length = shared if is_there or self.can_trim else 0
        if not self.length and not self.only_grows:  # trimming keeps the memory for the next text
            self.request.reset_state()
        elif not is_there:
            self.request.trim_state(self.length)
        self.held = text
        self.exact = True

    def advance(self, count: int) -> Array:
        start, end = self.length, self.length + count
        inputs = [self.input(name, start, end) for name in self.names]
        self.exact = False  # an interrupt can come between the run and the next line
        logits: Array = self.request(*inputs)[0]
        self.length = end
        self.exact = True
        return logits.reshape(-1)

    def input(self, name: str, start: int, end: int) -> Array:
        if name == "input_ids":
            return np.array([self.held.ids[start:end]])
        if name == "attention_mask":
            return np.ones((1, end), np.int64)
        if name in ("position_ids", "cache_position"):
            return np.arange(start, end)[None if name == "position_ids" else ...]
        if name in ("beam_idx", "token_type_ids"):
            return np.zeros(1 if name == "beam_idx" else (1, end - start), np.int32)
        assert self.held.encoded is not None
        encoded = self.held.encoded
        return encoded if name == "encoder_hidden_states" else np.ones(encoded.shape[:2], np.int64)
