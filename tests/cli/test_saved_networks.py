"""A network gives the same results however its XML was saved or ordered."""

import random
import re
import shutil
import xml.etree.ElementTree as ET

import numpy as np
import pytest
import tiny
from program import as_json, saved

A, B = np.random.default_rng(0).integers(-9, 9, (2, 1, 2, 3, 3)).astype(np.float32)
WEIGHTS = np.float32([[1, 2], [-3, 4]])
MIXED = np.einsum("oc,nchw->nohw", WEIGHTS, A)
EXPECTED = {"différence": (MIXED - B).tolist(), "连接": np.concatenate([B, MIXED], 1).tolist()}
GEOMETRY = {"strides": "1,1", "dilations": "1,1", "pads_begin": "0,0", "pads_end": "0,0"}
JOINED = ((1, 4, 3, 3), "f32")


def modern(path):
    graph = tiny.Graph()
    a, b = graph.input("a", A.shape), graph.input("β", B.shape)
    mixed = graph.layer("Convolution", "mixed", a, graph.constant(WEIGHTS.reshape(2, 2, 1, 1)), **GEOMETRY)
    difference = graph.layer("Subtract", "différence", mixed, b)
    graph.save(path, difference, graph.layer("Concat", "连接", b, mixed, result=JOINED, axis=1))
    return graph.root


def legacy(path):
    graph = tiny.Graph()
    a, b = (graph.layer("Input", name, result=(A.shape, "f32")) for name in "aβ")
    mixed = graph.layer("Convolution", "mixed", a, kernel="1,1", output=2, **GEOMETRY)
    ET.SubElement(ET.SubElement(graph.layers[-1], "blobs"), "weights", offset="0", size=str(WEIGHTS.nbytes))
    graph.layer("Eltwise", "différence", mixed, b, operation="sub")
    graph.layer("Concat", "连接", b, mixed, result=JOINED, axis=1)
    graph.root.set("version", "7")
    for layer in graph.layers:
        del layer.attrib["version"]
        layer.set("precision", "FP32")
    path.with_suffix(".bin").write_bytes(WEIGHTS.tobytes())
    return graph.root


@pytest.fixture(params=[modern, legacy])
def root(request, tmp_path):
    return request.param(tmp_path / "net.xml")


def results(folder, xml, name="net"):
    (folder / f"{name}.xml").write_bytes(xml)
    inputs = f"a={saved(folder / 'a.npy', A)}", f"β={saved(folder / 'é.npy', B)}"
    report = as_json("run", folder / f"{name}.xml", "-i", *inputs, "-o", folder / "out")
    return {output["name"]: np.load(output["file"]).tolist() for output in report["outputs"]}


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n'


SAVED = {
    "plain": lambda text: text.encode(),
    "bom": lambda text: (declared("UTF-8") + text).encode("utf-8-sig"),
    "utf-16-le": lambda text: ("\ufeff" + declared("UTF-16") + text).encode("utf-16-le"),
    "utf-16-be": lambda text: ("\ufeff" + declared("UTF-16") + text).encode("utf-16-be"),
    "utf-16-undeclared": lambda text: text.encode("utf-16"),
    "utf-16-still-declared-as-utf-8": lambda text: (declared("utf-8") + text).encode("utf-16"),
    "latin-1": lambda text: (declared("ISO-8859-1") + text).encode("latin-1", "xmlcharrefreplace"),
    "crlf": lambda text: text.replace(">", ">\r\n").encode(),
    "comments": lambda text: ("<!-- é -->" + text.replace(">", "><!-- <layer id='0'/> -->")).encode(),
    "spaces-in-lists": lambda text: re.sub(
        r'"(\d,[\d,]+)"', lambda list_: f'" {list_[1].replace(",", ", ")} "', text
    ).encode(),
    "single-quotes": lambda text: text.replace('"', "'").encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_as_editors_save_it(tmp_path, root, save):
    assert results(tmp_path, save(ET.tostring(root, "unicode"))) == EXPECTED


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("parents", ["layers edges", "net layer"])
def test_in_any_order(tmp_path, root, parents, seed):
    def reordered(items):
        return random.Random(seed).sample(items, len(items)) if seed else items[::-1]

    for element in list(root.iter()):
        element.attrib = dict(reordered(element.items()))
        if element.tag in parents.split():
            element[:] = reordered(list(element))
    assert results(tmp_path, ET.tostring(root)) == EXPECTED


def test_a_port_s_place_makes_it_an_operand_whatever_its_id(tmp_path):
    root = modern(tmp_path / "net.xml")
    for element in root.iter():
        for key in {"port": ["id"], "edge": ["from-port", "to-port"]}.get(element.tag, []):
            element.set(key, str(9 - int(element.get(key))))
    assert results(tmp_path, ET.tostring(root)) == EXPECTED


def test_a_legacy_port_s_id_makes_it_an_operand_whatever_its_place(tmp_path):
    root = legacy(tmp_path / "net.xml")
    for ports in root.iter("input"):
        ports[:] = list(ports)[::-1]
    assert results(tmp_path, ET.tostring(root)) == EXPECTED


def test_under_a_path_that_is_not_ascii(tmp_path, root):
    folder = tmp_path / "мои сети.v2"
    folder.mkdir()
    shutil.move(tmp_path / "net.bin", folder / "réseau 100%20.bin")
    assert results(folder, ET.tostring(root), "réseau 100%20") == EXPECTED
