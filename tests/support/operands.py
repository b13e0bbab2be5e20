"""Compares one ONNX node with an oracle, on inputs of any type whose values the test chooses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from onnx import ValueInfoProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import webnn_graph
from support.models import oracle_session
from webnn_graph import runtime
from webnn_graph.ir.sizes import parse_size

RNG_SEED = 0


def random(shape, dtype="float32", rng=None):
    """Normal floats, or integers from the type's whole range."""
    rng = rng or np.random.default_rng([RNG_SEED, *shape])
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return np.asarray(rng.standard_normal(shape), dtype)
    return np.frombuffer(rng.bytes(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(shape)


class Input(NamedTuple):
    """A graph input. Sizes may be names or sums of them; `fill(rng, shape, sizes)` gives values."""

    shape: list
    dtype: str = "float32"
    fill: Callable | None = None

    @staticmethod
    def of(array):
        return Input(list(array.shape), array.dtype.name, lambda *_: array)

    def draw(self, rng, sizes):
        shape = [parse_size(n, sizes) if isinstance(n, str) else n for n in self.shape]
        values = self.fill(rng, shape, sizes) if self.fill else random(shape, self.dtype, rng)
        return np.array(np.broadcast_to(values, shape), self.dtype)


def between(least, most):
    return lambda rng, shape, _: rng.integers(least, most + 1, shape)


def by_onnxruntime(model, inputs):
    return oracle_session(model).run(None, inputs)


def by_reference(model, inputs):
    return ReferenceEvaluator(model).run(None, inputs)


class OneNode:
    """`op` may start with `com.microsoft.`. An operand is None, a constant array or an `Input`."""

    def __init__(self, op, *operands, outputs=("y",), version=24, **attributes):
        domain, _, op_type = op.rpartition(".")
        named = {f"x{i}": x for i, x in enumerate(operands)}
        self.inputs = {name: x for name, x in named.items() if isinstance(x, Input)}
        names = ["" if x is None else name for name, x in named.items()]
        graph = helper.make_graph(
            [helper.make_node(op_type, names, outputs, domain=domain, **attributes)],
            op_type,
            [
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(np.dtype(x.dtype)), x.shape
                )
                for name, x in self.inputs.items()
            ],
            [ValueInfoProto(name=name) for name in outputs if name],
            [
                numpy_helper.from_array(np.asarray(x), name)
                for name, x in named.items()
                if isinstance(x, np.ndarray | np.generic)
            ],
        )
        opsets = [helper.make_opsetid("", version), helper.make_opsetid("com.microsoft", 1)]
        self.model = helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def check(self, *runs, oracle=by_onnxruntime, rtol=1e-4, atol=1e-4, dynamic=True):
        """Convert for the sizes of each run, and once for all of them."""
        rng = np.random.default_rng(RNG_SEED)
        free = []
        if runs and dynamic:
            bounds = {name: max(sizes[name] for sizes in runs) + 3 for name in runs[0]}
            free = [webnn_graph.convert(self.model, dynamic=True, max_dims=bounds, target="webnn")]
        for sizes in runs or [{}]:
            inputs = {name: x.draw(rng, sizes) for name, x in self.inputs.items()}
            wanted = oracle(self.model, inputs)
            for graph in webnn_graph.convert(self.model, dims=sizes, target="webnn"), *free:
                for backend in "onnxruntime", "numpy":
                    results = runtime.run(graph, inputs, backend=backend).values()
                    for actual, expected in zip(results, wanted, strict=True):
                        _assert_close(actual, expected, rtol, atol, f"{backend} at {sizes}")


def _assert_close(actual, expected, rtol, atol, where):
    """Integers are equal, unless `atol` allows whole steps."""
    assert actual.shape == expected.shape, where
    if expected.dtype.kind != "f" and atol < 1:
        np.testing.assert_array_equal(actual, expected, where)
    else:
        np.testing.assert_allclose(actual.astype(float), expected, rtol, atol, err_msg=where)
