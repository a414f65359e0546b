"""Submitted calls, cancelling, profiles, upgrade and DLPack in irrun's own API."""

import asyncio
import os
import signal
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait

import irrun
import numpy as np
import pytest
import tiny

ENDLESS = 2**31 - 1


@pytest.fixture
def counter(tmp_path):
    return irrun.Network(tiny.counter(tmp_path), threads=1, limits={"loop_trips": ENDLESS})


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_submitted_inputs_are_copied(tmp_path):
    net, x = irrun.Network(tiny.identity(tmp_path, (-1,), 2), threads=2), np.zeros(3, np.float32)
    futures = []
    for value in range(20):
        x[:] = value
        futures.append(net.submit(x=x))
    assert [future.result()["y"].tolist() for future in futures] == [[2 * n] * 3 for n in range(20)]
    assert not futures[0].cancel()


def test_a_state_sees_calls_in_the_order_they_were_made(tmp_path):
    net = irrun.Network(tiny.accumulator(tmp_path), threads=2)
    futures = [net.submit([value]) for value in range(30)]
    assert net([1000])[0] == 1435
    assert [future.result()[0][0] for future in futures] == np.cumsum(range(30)).tolist()


def test_a_callback_may_call_the_request(tmp_path):
    request, seen = irrun.Network(tiny.identity(tmp_path, (1,), 2)).request(), []
    for value in range(5):
        request.submit([value]).add_done_callback(
            lambda future: seen.append(request(future.result()[0])[0][0])
        )
    until(lambda: len(seen) == 5)
    assert sorted(seen) == [0, 4, 8, 12, 16]


def test_a_failure_belongs_to_its_future(tmp_path):
    net = irrun.Network(tiny.identity(tmp_path, (2,)))
    wrong, right = net.submit([1, 2, 3]), net.submit([1, 2])
    assert isinstance(wrong.exception(), irrun.ArgumentError)
    assert right.result()[0].tolist() == [1, 2]


def test_waiting_and_running_calls_can_be_cancelled(counter):
    running, waiting, last = (counter.submit(trips, [0]) for trips in (ENDLESS, ENDLESS, 3))
    until(running.running)
    assert waiting.cancel() and running.cancel()
    assert last.result()[0] == 3
    assert not wait([running, waiting], 60).not_done
    with pytest.raises(CancelledError):
        running.result()


def test_an_asyncio_timeout_stops_the_run(counter):
    async def main():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(counter.submit(ENDLESS, [0])), 0.01)
        return await asyncio.wrap_future(counter.submit(2, [0]))

    assert asyncio.run(main())[0] == 2


def test_another_thread_cancels_a_request(counter):
    request = counter.request()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(request, ENDLESS, [0])
        until(lambda: request.cancel() or call.done())
    assert isinstance(call.exception(), irrun.CancelledError)
    assert request(4, [1])[0] == 5


def test_ctrl_c_stops_a_run(counter):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            counter(ENDLESS, [0])
    finally:
        signal.signal(signal.SIGINT, previous)
    assert counter(4, [1])[0] == 5


def test_a_handler_that_raises_nothing_loses_no_result(counter):
    seen = []
    previous = signal.signal(signal.SIGINT, lambda *_: seen.append(True))
    try:
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
        while not seen:
            assert counter(20000, [0])[0] == 20000
    finally:
        signal.signal(signal.SIGINT, previous)


def test_profile(tmp_path):
    profile = irrun.Network(tiny.convolutions(tmp_path)).profile(np.ones((1, 16, 24, 24)))
    (node,) = (node for node in profile if node.type == "Convolution")
    assert (node.shape, node.flops) == ((1, 16, 24, 24), 2 * 16 * 16 * 9 * 24 * 24)
    assert 0 < node.seconds <= profile.seconds
    assert node.kernel in str(profile)


def test_upgrade(tmp_path):
    source, target = tiny.identity(tmp_path, (1, 2), 3), tmp_path / "new.xml"
    irrun.upgrade(source, target, batch=2)
    assert irrun.Network(target)([[1, 2], [3, 4]])[0].tolist() == [[3, 6], [9, 12]]
    with pytest.raises(irrun.Error, match=r"net\.xml"):
        irrun.upgrade(source, source)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("x", [np.float32([[1, 2], [3, 4]]), np.int16([[1, 3], [2, 4]]).T])
def test_dlpack(tmp_path, x):
    assert irrun.Network(tiny.identity(tmp_path, (2, 2), 2))(OnlyDLPack(x))[0].tolist() == [[2, 4], [6, 8]]
