"""Networks that live long: their files change, threads share them, and the process forks."""

import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import irrun
import numpy as np
import pytest
import tiny

ROWS = np.array([2, 8999])


def table(path, first):
    """Too large to be read at once. Row k starts with first + 32 k."""
    graph = tiny.Graph()
    values = graph.constant(first + np.arange(9000 * 32, dtype=np.float32).reshape(9000, 32))
    operands = values, graph.input("rows", (2,), "i64"), graph.constant(np.array(0))
    return graph.save(path, graph.layer("Gather", "y", *operands, result=((2, 32), "f32"), version="opset8"))


def test_a_pickle_holds_the_network_that_was_loaded(tmp_path):
    net = irrun.Network(table(tmp_path / "net.xml", 0))
    (tmp_path / "other").mkdir()
    other = tiny.colour_classifier(tmp_path / "other")
    for suffix in (".xml", ".bin"):
        other.with_suffix(suffix).replace(tmp_path / f"net{suffix}")
    assert pickle.loads(pickle.dumps(net))(ROWS)[0][:, 0].tolist() == [64, 287968]


def test_weights_that_are_gone_cannot_be_pickled_or_looked_up(tmp_path):
    net = irrun.Network(table(tmp_path / "net.xml", 0))
    net(ROWS)
    table(tmp_path / "net.xml", 1)
    assert net(ROWS)[0][:, 0].tolist() == [64, 287968]
    for action in (lambda: pickle.dumps(net), lambda: net([4000, 5000])):
        with pytest.raises(irrun.FileError, match=r"net\.bin: has changed"):
            action()


def test_values_that_an_input_cannot_hold(tmp_path):
    ids = irrun.Network(tiny.passthrough(tmp_path, (2,), "i32"))
    assert ids([3.0, -(2**31)])[0].tolist() == [3, -(2**31)]
    pictures = irrun.Network(tiny.colour_classifier(tmp_path), pictures=irrun.Pictures())
    for net, x in ((ids, [1, 2**31]), (ids, [1, 1.5]), (pictures, np.full((1, 4, 4, 3), 0.75))):
        with pytest.raises(irrun.ArgumentError, match="cannot hold the value"):
            net(x)


def test_a_declared_range_of_sizes_holds_until_the_shape_is_set(tmp_path):
    path = tiny.identity(tmp_path, (-1, 3))
    path.write_text(path.read_text().replace('shape="-1,3"', 'shape="2..4,3"'))
    net = irrun.Network(path)
    assert [len(net(np.ones((size, 3)))[0]) for size in (2, 4)] == [2, 4]
    for size, bound in ((1, "least 2"), (5, "most 4")):
        with pytest.raises(irrun.ArgumentError, match=bound):
            net(np.ones((size, 3)))
    assert len(irrun.Network(path, shapes=(None, 3))(np.ones((5, 3)))[0]) == 5


class Held:
    """Keeps one call inside the binding, on a thread of its own, for the length of a with block."""

    def __init__(self, monkeypatch, call):
        self.inside, self.released = threading.Event(), threading.Event()
        self.thread = threading.Thread(target=call)
        run = irrun._core.run

        def run_when_released(handle):
            if threading.current_thread() is self.thread:
                self.inside.set()
                self.released.wait(60)
            run(handle)

        monkeypatch.setattr(irrun._core, "run", run_when_released)

    def __enter__(self):
        self.thread.start()
        assert self.inside.wait(60)

    def __exit__(self, *error):
        self.released.set()
        self.thread.join()


def test_threads_share_the_state_of_a_network(tmp_path, monkeypatch):
    net = irrun.Network(tiny.accumulator(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        with Held(monkeypatch, lambda: net([1])):
            calls = [pool.submit(net, [1]) for _ in range(40)]
        assert sorted(call.result()[0].item() for call in calls) == list(range(2, 42))


def test_a_request_that_only_a_burst_needed_is_freed(tmp_path, monkeypatch):
    net = irrun.Network(tiny.identity(tmp_path, (1,)))
    with Held(monkeypatch, lambda: net([1])):
        net([1])
    assert len(net._idle) == 2
    for _ in range(100):
        net([1])
    assert len(net._idle) == 1


def in_a_child(check):
    if not (child := os.fork()):
        try:
            signal.alarm(60)
            check()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_during_a_call(tmp_path, monkeypatch):
    doubles = irrun.Network(tiny.identity(tmp_path, (1,), 2)).request()
    sums = irrun.Network(tiny.accumulator(tmp_path))

    def without_state():
        assert doubles([4])[0].item() == 8

    def with_state():
        with pytest.raises(irrun.Error, match="reset_state"):
            sums([4])
        sums.reset_state()
        assert [sums([4])[0].item() for _ in range(2)] == [4, 8]

    with Held(monkeypatch, lambda: doubles([1])):
        in_a_child(without_state)
    with Held(monkeypatch, lambda: sums([1])):
        in_a_child(with_state)


def test_a_warning_points_at_the_caller_and_is_not_repeated_by_a_pickle(recwarn):
    port = "<output><port id='0'>" + "<dim>1</dim>" * 4 + "</port></output>"
    xml = (
        f"<net version='7'><layers><layer id='0' name='x' type='Input'>{port}</layer></layers>"
        "<edges/><pre-process><channel><scale value='2'/></channel></pre-process></net>"
    )
    with pytest.warns(irrun.NetworkWarning, match="<scale>") as caught:
        net = irrun.Network(xml.encode(), b"")
    assert [warning.filename for warning in caught] == [__file__]
    pickle.loads(pickle.dumps(net))
    assert not recwarn
