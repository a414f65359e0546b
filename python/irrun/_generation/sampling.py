"""Picks the next token from its logits."""

from __future__ import annotations

import math
from typing import TypedDict

import numpy as np

from .._arrays import Array
from .._errors import ArgumentError, Error

# Top-p seldom reaches past this many tokens, and sorting all of them would cost as much as a step.
LIKELY_ENOUGH = 256


class Sampling(TypedDict, total=False):
    """By default the likeliest token is taken. With top_k or top_p, temperature defaults to 1."""

    temperature: float | None
    top_k: int | None
    top_p: float | None
    seed: int | None


def likeliest(scores: Array, count: int) -> Array:
    """Their places, best first."""
    places = np.argpartition(-scores, count)[:count] if count < scores.size else np.arange(scores.size)
    return places[np.argsort(-scores[places], kind="stable")]


class Sampler:
    def __init__(
        self,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
    ) -> None:
        if temperature is not None and not 0 <= temperature < math.inf:
            raise ArgumentError(f"temperature must be 0 or more, not {temperature}")
        if top_k is not None and (top_k < 0 or top_k != int(top_k)):
            raise ArgumentError(f"top_k must be a count of tokens, or 0 for all, not {top_k}")
        if top_p is not None and not 0 < top_p <= 1:
            raise ArgumentError(f"top_p must be above 0 and at most 1, not {top_p}")
        if seed is not None and seed < 0:
            raise ArgumentError(f"seed must be 0 or more, not {seed}")
        self.temperature = float(bool(top_k or top_p)) if temperature is None else temperature
        self.top_k, self.top_p = int(top_k or 0), top_p or 1
        self.random = np.random.default_rng(seed) if self.temperature else None

    def __call__(self, logits: Array) -> int:
        best = int(logits.argmax())
        if not math.isfinite(logits[best]):
            raise Error(f"the network gave a logit of {logits[best]}")
        if self.random is None:
            return best
        tokens = likeliest(logits, self.top_k) if self.top_k else np.arange(logits.size)
        with np.errstate(over="ignore"):
            weights = np.exp((logits[tokens].astype(np.float64) - logits[best]) / self.temperature)
        if self.top_p < 1:
            kept = self.nucleus(weights)
            tokens, weights = tokens[kept], weights[kept]
        sums = weights.cumsum()
        return int(tokens[sums.searchsorted(self.random.random() * sums[-1], side="right")])

    def nucleus(self, weights: Array) -> Array:
        """The fewest places that hold top_p of the weight."""
        wanted = self.top_p * weights.sum()
        places = likeliest(weights, LIKELY_ENOUGH)
        if weights[places].sum() < wanted:
            places = likeliest(weights, weights.size)
        return places[: weights[places].cumsum().searchsorted(wanted) + 1]
