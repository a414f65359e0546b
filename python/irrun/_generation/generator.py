"""The loop from a prompt to its continuation."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .._errors import ArgumentError, LimitError, UnsupportedError
from .._network import Network
from .._source import Limits, PathLike, Precision
from .decoder import Decoder, Text
from .folder import Folder
from .sampling import Sampler, Sampling
from .words import Messages, Words

if TYPE_CHECKING:
    from typing_extensions import Unpack

Stop = int | Iterable[int] | None


def as_ids(ids: Iterable[int], what: str) -> list[int]:
    try:
        return [operator.index(token) for token in ids]
    except TypeError:
        raise ArgumentError(f"{what} must be a flat sequence of token ids") from None


class Generator:
    """A language model. It keeps the state of its latest text, so a prompt that starts alike costs less.

    Args:
        folder: from `optimum-cli export openvino`, with a decoder, or an encoder of text and a decoder.
        threads, precision, limits: as for Network.
    """

    def __init__(
        self,
        folder: PathLike,
        threads: int = 0,
        precision: Precision = "f32",
        *,
        limits: Limits | None = None,
    ) -> None:
        self._folder = export = Folder(Path(folder).absolute())
        self._words = Words(export.path)
        load = partial(Network, threads=threads, precision=precision, limits=limits)
        self._encoder = load(export.encoder) if export.encoder else None
        if self._encoder and "input_ids" not in (port.name for port in self._encoder.inputs):
            raise UnsupportedError(f"{export.encoder}: does not read tokens; drive this model with Network")
        self._decoder = Decoder(
            load(export.decoder, last_position=True), str(export.decoder), bool(self._encoder)
        )
        self.context: int | None = export.context
        self.stop: tuple[int, ...] = export.end_tokens
        self.vocabulary: int = self._decoder.logits(self._start([0])).size  # this also loads the weights

    def tokens(
        self, ids: Iterable[int], count: int, stop: Stop = None, **sampling: Unpack[Sampling]
    ) -> Iterator[int]:
        """Yields up to `count` ids that follow the prompt. One of `stop` ends them, and is not yielded.

        `stop` defaults to the model's end tokens; with (), nothing ends them early.
        """
        prompt, sample = as_ids(ids, "the prompt"), Sampler(**sampling)
        if stop is not None:
            stop = as_ids(stop if isinstance(stop, Iterable) else [stop], "stop")
        if operator.index(count) < 0:
            raise ArgumentError(f"count must be 0 or more, not {count}")
        if not prompt:
            raise ArgumentError("the prompt is empty")
        if not 0 <= min(prompt) <= max(prompt) < self.vocabulary:
            stray = min(prompt) if min(prompt) < 0 else max(prompt)
            raise ArgumentError(f"token {stray} is outside the vocabulary of {self.vocabulary}")
        self._check_length("the prompt", len(prompt))
        return self._continue(prompt, count, set(self.stop if stop is None else stop), sample)

    def text(self, prompt: str, count: int, stop: Stop = None, **sampling: Unpack[Sampling]) -> Iterator[str]:
        """The same from text, in pieces of text."""
        ids = self.encode(prompt)
        return self._words.stream(
            self.tokens(ids, count, stop, **sampling), [] if self._encoder else ids[-8:]
        )

    def chat(
        self, messages: Messages, count: int, stop: Stop = None, **sampling: Unpack[Sampling]
    ) -> Iterator[str]:
        """The reply to messages such as {"role": "user", "content": "Hello"}, by the chat template."""
        ids = self._words.encode(self._words.prompt(messages), special_tokens=False)
        return self._words.stream(self.tokens(ids, count, stop, **sampling), [])

    def encode(self, text: str) -> list[int]:
        return self._words.encode(text)

    def decode(self, ids: Iterable[int]) -> str:
        """Without special tokens."""
        return self._words.decode(as_ids(ids, "ids"))

    def _check_length(self, what: str, length: int) -> None:
        if self.context is not None and length > self.context:
            raise LimitError(
                f"{self._folder.path}: {what} has {length} tokens, "
                f"more than the model's context of {self.context}"
            )

    def _start(self, prompt: list[int]) -> Text:
        if not self._encoder:
            return Text(prompt)
        ids = np.array([prompt])
        inputs = (ids if port.name == "input_ids" else np.ones_like(ids) for port in self._encoder.inputs)
        return Text([self._folder.start_token], prompt, self._encoder(*inputs)[0])

    def _continue(self, prompt: list[int], count: int, stop: set[int], sample: Sampler) -> Iterator[int]:
        text = self._start(prompt)
        for _ in range(count):
            self._check_length("the text so far", len(text.ids))
            token = sample(self._decoder.logits(text))
            if token in stop:
                return
            text.ids.append(token)
            yield token
