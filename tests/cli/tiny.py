"""Writes tiny IR v11 networks for the tests of the program and of the Python package."""

import xml.etree.ElementTree as ET
from dataclasses import dataclass

import numpy as np

ELEMENT_TYPES = {"float32": "f32", "int64": "i64", "int32": "i32", "uint8": "u8", "bool": "boolean"}
PRECISIONS = {"f32": "FP32", "i64": "I64", "i32": "I32", "u8": "U8", "boolean": "BOOL"}
PRECISIONS |= {name: name.upper() for name in ("i8", "u16", "u64")}


@dataclass
class Tensor:
    layer: int
    port: int
    shape: tuple
    type: str


class Graph:
    def __init__(self):
        self.root = ET.Element("net", name="tiny", version="11")
        self.layers, self.edges = (ET.SubElement(self.root, tag) for tag in ("layers", "edges"))
        self.weights = b""

    def layer(self, kind, name, *inputs, result=None, version="opset1", **data):
        """`result` is (shape, type), by default those of the first input."""
        index = len(self.layers)
        element = ET.SubElement(self.layers, "layer", id=str(index), name=name, type=kind, version=version)
        ET.SubElement(element, "data", {key: str(value) for key, value in data.items()})
        ports = ET.SubElement(element, "input")
        for port, source in enumerate(inputs):
            add_port(ports, port, source)
            ends = {"from-layer": source.layer, "from-port": source.port, "to-layer": index, "to-port": port}
            ET.SubElement(self.edges, "edge", {key: str(value) for key, value in ends.items()})
        if kind == "Result":
            return None
        output = Tensor(index, len(inputs), *(result or (inputs[0].shape, inputs[0].type)))
        add_port(ET.SubElement(element, "output"), output.port, output)
        return output

    def input(self, name, shape, element_type="f32"):
        result = (shape, element_type)
        return self.layer("Parameter", name, result=result, shape=listed(shape), element_type=element_type)

    def declare(self, tensor, layout):
        port = self.layers[tensor.layer].find(f"output/port[@id='{tensor.port}']")
        ET.SubElement(ET.SubElement(port, "rt_info"), "attribute", name="layout", version="0", layout=layout)
        return tensor

    def constant(self, array):
        element_type = ELEMENT_TYPES[array.dtype.name]
        place = {"offset": len(self.weights), "size": array.nbytes}
        self.weights += array.tobytes()
        data = {"shape": listed(array.shape), "element_type": element_type, **place}
        return self.layer("Const", f"constant{len(self.layers)}", result=(array.shape, element_type), **data)

    def save(self, path, *outputs):
        for index, output in enumerate(outputs):
            self.layer("Result", f"result{index}", output)
        ET.ElementTree(self.root).write(path, encoding="utf-8")
        path.with_suffix(".bin").write_bytes(self.weights)
        return path


def listed(shape):
    return ",".join(map(str, shape))


def add_port(parent, number, tensor):
    port = ET.SubElement(parent, "port", id=str(number), precision=PRECISIONS[tensor.type])
    for size in tensor.shape:
        ET.SubElement(port, "dim").text = str(size)


def times(graph, name, x, factor):
    return graph.layer(
        "Multiply", name, x, graph.constant(np.array([factor], x.type.replace("f32", "float32")))
    )


def identity(folder, shape, factor=1):
    """y = x * factor."""
    graph = Graph()
    return graph.save(folder / "net.xml", times(graph, "y", graph.input("x", shape), factor))


def passthrough(folder, shape, element_type):
    graph = Graph()
    x = graph.input("x", shape, element_type)
    return graph.save(folder / "net.xml", graph.layer("Maximum", "y", x, x))


def with_layout(folder, shape, layout):
    """y = x, and both have this layout."""
    graph = Graph()
    x = graph.declare(graph.input("x", shape), layout)
    return graph.save(folder / "net.xml", graph.declare(times(graph, "y", x, 1), layout))


def sum_and_difference(folder, shape=(2, 3)):
    graph = Graph()
    a, b = graph.input("a", shape), graph.input("b", shape)
    return graph.save(
        folder / "net.xml", graph.layer("Add", "sum", a, b), graph.layer("Subtract", "difference", a, b)
    )


def described(path, **model_info):
    """Adds to a saved network what it says about itself."""
    tree = ET.parse(path)
    section = ET.SubElement(ET.SubElement(tree.getroot(), "rt_info"), "model_info")
    for key, value in model_info.items():
        ET.SubElement(section, key, value=str(value))
    tree.write(path, encoding="utf-8")
    return path


def detector(folder, *heads, **model_info):
    """A YOLO of 64x64 that gives these outputs, whatever the picture shows."""
    graph = Graph()
    graph.input("picture", (1, 3, 64, 64))
    outputs = [times(graph, f"y{i}", graph.constant(np.float32(head)), 1) for i, head in enumerate(heads)]
    model_info = {"model_type": "YOLO", "labels": "cat sea_lion"} | model_info
    return described(graph.save(folder / "net.xml", *outputs), **model_info)


def colour_classifier(folder):
    """Takes BGR in 0..255. The classes are blue, green and red; the layer "means" is the mean colour."""
    graph = Graph()
    x, axes = graph.input("picture", (1, 3, 8, 8)), graph.constant(np.int64([2, 3]))
    means = graph.layer("ReduceMean", "means", x, axes, result=((1, 3), "f32"), keep_dims="false")
    return graph.save(
        folder / "net.xml", graph.layer("SoftMax", "scores", times(graph, "logits", means, 0.05), axis=1)
    )


def convolutions(folder, names=("convolution", "relu"), scale=1):
    graph = Graph()
    weights = np.random.default_rng(0).normal(size=(16, 16, 3, 3)) * scale
    geometry = {"strides": "1,1", "dilations": "1,1", "pads_begin": "1,1", "pads_end": "1,1"}
    x = graph.input("x", (1, 16, 24, 24))
    y = graph.layer("Convolution", names[0], x, graph.constant(weights.astype(np.float32)), **geometry)
    return graph.save(folder / "net.xml", graph.layer("ReLU", names[1], y))


def constant_output(folder, array, input_shape=(1, 3, 8, 8)):
    """Takes a picture, and gives `array` whatever it shows."""
    graph = Graph()
    graph.input("picture", input_shape)
    constant = graph.constant(array)
    return graph.save(folder / "net.xml", graph.layer("Maximum", "y", constant, constant))


def accumulator(folder):
    """Gives the sum of its inputs so far."""
    graph = Graph()
    x, zero = graph.input("x", (1,)), graph.constant(np.float32([0]))
    state = {"version": "opset3", "variable_id": "total"}
    total = graph.layer("Add", "total", graph.layer("ReadValue", "before", zero, **state), x)
    graph.layer("Assign", "after", total, **state)
    return graph.save(folder / "net.xml", total)


def counter(folder, depth=1, fixed_trips=None):
    """From a number of trips and x: x + trips ** depth, by loops within each other."""

    def add_inputs(graph):
        return graph.input("trips", (), "i64"), graph.input("x", (1,))

    def add_loop(graph, trips, x, depth):
        if depth == 0:
            return graph.layer("Add", "next", x, graph.constant(np.float32([1])))
        always = graph.constant(np.array(True))
        trips = trips if fixed_trips is None else graph.constant(np.int64(fixed_trips))
        y = graph.layer(
            "Loop", f"loop{depth}", trips, always, x, trips, result=((1,), "f32"), version="opset5"
        )
        body = Graph()
        body.weights = graph.weights
        body.layer("Result", "y", add_loop(body, *add_inputs(body), depth - 1))
        body.layer("Result", "again", body.constant(np.array(True)))
        graph.weights, last = body.weights, len(body.layers) - 1
        graph.layers[y.layer].extend(
            ET.fromstring(f"""<loop><port_map>
                <input external_port_id="3" internal_layer_id="0"/>
                <input external_port_id="2" internal_layer_id="1"/>
                <output external_port_id="4" internal_layer_id="{last - 2}"/>
                <output external_port_id="-1" internal_layer_id="{last}" purpose="execution_condition"/>
            </port_map><back_edges><edge from-layer="{last - 2}" to-layer="1"/></back_edges></loop>""")
        )
        ET.SubElement(graph.layers[y.layer], "body").extend(body.root)
        return y

    graph = Graph()
    return graph.save(folder / "net.xml", add_loop(graph, *add_inputs(graph), depth))
