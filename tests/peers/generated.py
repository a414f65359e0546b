"""Differential tests whose cases are drawn at random. A generator returns one case of harness.py:

    @generated("Gather-7", "Gather")            # a test for each variant; or @generated() and no argument
    def test_gather(draw, operator):
        shape = draw.shape()
        axis = draw.axis(len(shape))
        return case(operator, draw.operand(f32(*shape)), i32(3, low=0, high=shape[axis] - 1), axis)

A case that OpenVINO refuses or crashes on is skipped, but most must be compared. One that irrun alone refuses
fails. Where OpenVINO is wrong, the generator says why and gives the case a function as its oracle.
In a few cases the CPU plugin may differ from OpenVINO's own reference code, if irrun agrees with that.

`--cases N` sets the number of cases per test, and `--seed S` runs the one case of a failure's seed.
"""

import dataclasses
import random

import binding
import openvino as ov
import pytest
from harness import Operand, compare, const, given
from oracle import NoResult

FAILURES_SHOWN = 4
MOST_DISPUTED = 0.02  # of the cases


class Draw(random.Random):
    """Python's `Random`, with what generators often need."""

    def pick(self, *choices):
        return self.choice(choices)

    def chance(self, probability=0.5):
        return self.random() < probability

    def ints(self, count, low, high):
        return [self.randint(low, high) for _ in range(count)]

    def shape(self, ranks=(1, 4), sizes=(1, 6), empty=0.0):
        """Now and then one axis is longer than a vector, and with the chance `empty` one is 0."""
        shape = self.ints(self.randint(*ranks), *sizes)
        if shape and self.chance(0.2):
            shape[self.randrange(len(shape))] = self.randint(16, 37)
        if shape and self.chance(empty):
            shape[self.randrange(len(shape))] = 0
        return shape

    def spell(self, axis, rank):
        """The axis, counted from either end."""
        return axis - rank * self.chance()

    def axis(self, rank):
        return self.spell(self.randrange(rank), rank)

    def axes(self, rank, least=0):
        """Distinct axes, in any order."""
        return [self.spell(axis, rank) for axis in self.sample(range(rank), self.randint(least, rank))]

    def operand(self, operand):
        """Mostly an input as it is, but sometimes one with unknown dims, or a constant."""
        kind = self.random()
        return const(operand) if kind < 0.1 else dataclasses.replace(operand, dynamic=kind < 0.25)

    def setting(self, values, dtype=None):
        """Axes, bounds, sizes and the like: mostly a constant, but sometimes an input."""
        operand = values if isinstance(values, Operand) else given(values, dtype or self.pick("i4", "i8"))
        return operand if self.chance(0.2) else const(operand)


def _expected(one, xml, openvino):
    """Saves the case, and gives its inputs and its right outputs."""
    try:
        model, inputs = one.build()
        ov.save_model(model, xml, compress_to_fp16=False)
    except RuntimeError as error:
        raise NoResult(str(error)) from error
    if callable(one.oracle):
        return inputs, one.computed()
    return inputs, openvino.results(xml, inputs, one.oracle, one.runs)


def _second_opinion(one, xml, inputs, openvino):
    other = "evaluate" if one.oracle == "cpu" else "cpu"
    try:
        compare(one, xml, inputs, openvino.results(xml, inputs, other, one.runs))
    except NoResult:
        return f"{other} has no result"
    except (AssertionError, binding.IrrunError):
        return f"{other} differs from irrun too"
    return f"{other} agrees with irrun"


def _run(generator, seeds, xml, openvino, least):
    failures, disputed, skipped = [], [], []
    for seed in seeds:
        one = generator(Draw(seed))
        xml.with_suffix(".txt").write_text(f"seed {seed}: {one}\n")  # what is left if irrun crashes
        try:
            inputs, expected = _expected(one, xml, openvino)
        except NoResult as error:
            skipped.append(f"seed {seed}: {one}\n  {' '.join(str(error).split())[-300:]}")
            continue
        try:
            compare(one, xml, inputs, expected)
        except (AssertionError, binding.IrrunError) as error:
            opinion = _second_opinion(one, xml, inputs, openvino)
            verdicts = disputed if opinion == "evaluate agrees with irrun" else failures
            verdicts.append(f"seed {seed} ({opinion}): {one}\n  {' '.join(str(error).split())[:500]}")
    if len(disputed) > MOST_DISPUTED * len(seeds):
        failures += disputed
    if failures:
        summary = f"{len(failures)} of {len(seeds)} cases differ"
        pytest.fail("\n".join([summary, *failures[:FAILURES_SHOWN]]), pytrace=False)
    if len(seeds) - len(skipped) < least * len(seeds):
        summary = f"OpenVINO has no result for {len(skipped)} of {len(seeds)} cases"
        pytest.fail("\n".join([summary, *skipped[:FAILURES_SHOWN]]), pytrace=False)


def generated(*variants, least=0.7):
    """Makes a test of a generator. `least` is the share of its cases that must be compared."""

    def decorate(generator):
        @pytest.mark.parametrize("variant", [(one,) for one in variants] or [()], ids=variants or ["drawn"])
        def test(variant, seeds, scratch, openvino):
            _run(lambda draw: generator(draw, *variant), seeds, scratch / "case.xml", openvino, least)

        return test

    return decorate
