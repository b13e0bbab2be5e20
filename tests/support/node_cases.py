"""The ONNX backend node tests that a static WebNN graph can express."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
import onnx
from onnx import TensorProto as T
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

TYPES = {T.FLOAT, T.FLOAT16, T.INT8, T.UINT8, T.INT32, T.UINT32, T.INT64, T.UINT64, T.BOOL}
# Output size depends on tensor values, the result is random, or WebNN has no such kind of value.
NO_STATIC_FORM = {
    "NonZero",
    "Unique",
    "Compress",
    "NonMaxSuppression",
    "Loop",
    "ImageDecoder",
    "TfIdfVectorizer",
    "Bernoulli",
    "RandomUniform",
    "RandomUniformLike",
    "RandomNormal",
    "RandomNormalLike",
    "Multinomial",
}
# Every input of these tests is shape-critical.
ALL_STATIC = {
    "range",
    "constantofshape",
    "hannwindow",
    "hammingwindow",
    "blackmanwindow",
    "melweightmatrix",
    "if",
}


@dataclass
class Case:
    name: str
    model: onnx.ModelProto
    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]
    rtol: float
    atol: float

    def check(self, outputs):
        """Raise AssertionError unless `outputs`, by ONNX name, are right."""
        for name, expected in self.outputs.items():
            actual = np.asarray(outputs[name])
            assert actual.shape == expected.shape, f"{name}: {actual.shape} != {expected.shape}"
            if expected.dtype.name == "bfloat16":  # whose steps are 0.8 percent
                np.testing.assert_allclose(actual.astype("f4"), expected.astype("f4"), 2e-2, 1e-5)
                continue
            if expected.dtype.kind != "f":
                np.testing.assert_array_equal(actual, expected, err_msg=name)
                continue
            least = 1e-2 if expected.dtype == np.float16 else 1e-5
            rtol, atol = max(self.rtol, least), max(self.atol, least)
            np.testing.assert_allclose(actual, expected, rtol, atol, err_msg=name)


def why_left_out(test: TestCase) -> str | None:
    graph = test.model.graph
    for value in (*graph.input, *graph.output):
        if value.type.WhichOneof("value") != "tensor_type":
            return "sequence or optional value"
        if value.type.tensor_type.elem_type not in TYPES:
            return "data type outside the WebNN specification"
    if any(node.domain not in ("", "ai.onnx") for node in graph.node):
        return "training, preview or ai.onnx.ml domain"
    ops = {node.op_type for node in graph.node}
    if ops & NO_STATIC_FORM or "training_dropout" in test.name:
        return "no static form"
    if any(array(x).size == 0 for x in test.data_sets[0][1]):
        return "empty output"
    return None


def array(x: object) -> np.ndarray:
    return numpy_helper.to_array(x) if isinstance(x, T) else np.asarray(x)


def as_case(test: TestCase) -> Case:
    """Turn argument-like inputs (axes, shapes, scales) into initializers, as exporters do."""
    model = onnx.ModelProto()
    model.CopyFrom(test.model)
    graph = model.graph
    given, expected = test.data_sets[0]
    everything = test.name.split("_")[1] in ALL_STATIC
    inputs = {}
    for position, (value, data) in enumerate(
        zip(list(graph.input), map(array, given), strict=False)
    ):
        if everything or data.size == 0 or (position > 0 and data.ndim <= 1 and data.size <= 16):
            graph.initializer.append(numpy_helper.from_array(data, value.name))
            graph.input.remove(value)
        else:
            inputs[value.name] = data
    outputs = {value.name: array(data) for value, data in zip(graph.output, expected, strict=False)}
    return Case(test.name, model, inputs, outputs, test.rtol, test.atol)


def as_published(test: TestCase) -> Case:
    """The model as it is, with every input an input."""
    graph, (given, expected) = test.model.graph, test.data_sets[0]
    inputs = {value.name: data for value, data in zip(graph.input, given, strict=False)}
    outputs = {value.name: data for value, data in zip(graph.output, expected, strict=False)}
    tensors = (
        {k: array(x) for k, x in ports.items() if not isinstance(x, list)}
        for ports in (inputs, outputs)
    )
    return Case(test.name, test.model, *tensors, test.rtol, test.atol)


@cache
def all_tests() -> list[TestCase]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return collect_testcases(None)


@cache
def cases() -> list[Case]:
    return [as_case(test) for test in all_tests() if why_left_out(test) is None]
