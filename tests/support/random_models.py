"""Seeded random ONNX models with symbolic sizes.

A model grows by the steps of `random_steps.py` and `random_extremes.py`. ONNX Runtime runs each
step at every size as it is proposed, which both rejects invalid steps and gives the expected
results.
"""

import random
from typing import NamedTuple

import numpy as np
from onnx import ValueInfoProto, helper, numpy_helper

from support.models import oracle_session
from support.random_extremes import EXTREME_STEPS
from support.random_steps import STEPS

BOUNDS = {"batch": 3, "length": 9, "past": 6}
INPUT_SHAPES = [
    ["batch", "length", 4], ["batch", "length"], ["length", 4], ["batch", "past", 4],
    ["batch", 2, "length", 4], ["batch", 2, "past", 4], ["length"], [3, 4], [4], [],
]  # fmt: skip
MAX_ELEMENTS, MAX_RANK, MAX_MAGNITUDE = 5000, 5, 2000
EXTREME_SHARE = 0.2


class Known(NamedTuple):
    """A tensor of the model, with its value in each run."""

    name: str
    arrays: list
    is_exact: bool  # no rounding has touched it, so it can be compared, floored or cast

    @property
    def dtype(self):
        return self.arrays[0].dtype.name

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def shape(self):
        """For each axis a number, or a tuple of its sizes in the runs."""
        sizes = zip(*(x.shape for x in self.arrays), strict=True)
        return [n[0] if len(set(n)) == 1 else n for n in sizes]

    @property
    def can_be_empty(self):
        return any(x.size == 0 for x in self.arrays)


class Rejected(Exception):
    """The step does not fit the tensors that there are."""


class RandomModel:
    """`model`, and for each of `sizes` its `inputs` and `outputs`.

    `wide_outputs` are as ONNX Runtime gives the float16 ones when it runs the model whole, and so
    keeps float32 from node to node. Either is right.
    """

    def __init__(self, seed):
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.opset = self.rng.choice([11, 13, 17, 18, 21])
        lengths = self.rng.sample(range(2, 9), 2)
        runs = (2, lengths[0], 3), (1, 1, 0), (3, 9, 6), (1, lengths[1], 0)
        self.sizes = [dict(zip(BOUNDS, run, strict=True)) for run in runs]
        self.nodes, self.initializers, self.declared, self.pool = [], [], [], []
        for index in range(self.rng.randint(1, 3)):
            self._add_input(f"input{index}", is_first=index == 0)
        fed = list(self.pool)
        for _ in range(self.rng.randint(3, 16)):
            self._try(
                self.rng.choice(EXTREME_STEPS if self.rng.random() < EXTREME_SHARE else STEPS)
            )
        read = {name for node in self.nodes for name in node.input}
        results = [x for x in self.pool if x.name not in read or self.rng.random() < 0.1]
        self.model = self._model(self.nodes, self.declared, [x.name for x in results])
        self.inputs, self.outputs = (
            [{x.name: x.arrays[run] for x in tensors} for run in range(len(runs))]
            for tensors in (fed, results)
        )
        self.wide_outputs = self.outputs
        if any(x.dtype == "float16" for x in results):
            session = oracle_session(self.model)
            runs = (session.run(None, feed) for feed in self.inputs)
            self.wide_outputs = [dict(zip(self.outputs[0], x, strict=True)) for x in runs]
        used = {d.dim_param for x in self.declared for d in x.type.tensor_type.shape.dim}
        self.sizes = [{name: n for name, n in run.items() if name in used} for run in self.sizes]

    def pick(self, *conditions):
        """A tensor that meets the conditions; more often a recent one."""
        usable = (x for x in self.pool if x.dtype != "float16")  # its errors would grow
        fitting = [x for x in usable if all(condition(x) for condition in conditions)]
        if not fitting:
            raise Rejected
        return self.rng.choices(fitting, [1.4**i for i in range(len(fitting))])[0]

    def values(self, shape, dtype):
        """Floats are multiples of a quarter, so that sums and products are exact."""
        if dtype == "bool":
            return np.asarray(self.numbers.random(shape) < 0.6)
        whole = self.numbers.integers(-8, 9, shape)
        return np.asarray(whole / 4 if dtype == "float32" else whole).astype(dtype)

    def node(self, op, *operands, outputs=1, rounds=False, captures=(), **attributes):
        """Add a node. An operand is a `Known`, None, an array, or (a list of) int64 numbers."""
        names = [self._name_of(x) for x in operands]
        results = [f"{op}/{len(self.nodes)}.{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, names, results, **attributes))
        fed = {x.name: x for x in (*operands, *captures) if isinstance(x, Known)}
        declared = [_declaration(x.name, x.dtype, None) for x in fed.values()]
        model = self._model(self.nodes[-1:], declared, results)
        try:
            session = oracle_session(model)
            feeds = ({n: x.arrays[run] for n, x in fed.items()} for run in range(len(self.sizes)))
            arrays = [session.run(None, feed) for feed in feeds]
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise Rejected from error
        is_exact = not rounds and all(x.is_exact for x in fed.values())
        made = [
            Known(name, list(runs), is_exact and all(map(_has_few_bits, runs)))
            for name, runs in zip(results, zip(*arrays, strict=True), strict=True)
        ]
        if any(len({array.ndim for array in x.arrays}) > 1 for x in made):
            raise Rejected
        return made[0] if outputs == 1 else made

    def _add_input(self, name, is_first):
        shape = self.rng.choice(INPUT_SHAPES[:3] if is_first else INPUT_SHAPES)
        dtype = self.rng.choice(["float32"] * 5 + ["int64", "int64", "int32", "bool"])
        dtype = "float32" if "past" in shape else dtype
        self.declared.append(_declaration(name, dtype, shape))
        arrays = [self.values([run.get(n, n) for n in shape], dtype) for run in self.sizes]
        self.pool.append(Known(name, arrays, True))

    def _try(self, step):
        count = len(self.nodes)
        try:
            made = step(self)
            made = made if isinstance(made, list) else [made]
            if not all(_is_tame(array) for x in made for array in x.arrays):
                raise Rejected
            self.pool += made
        except Rejected:
            del self.nodes[count:]

    def _name_of(self, operand):
        if operand is None or isinstance(operand, Known):
            return operand.name if operand else ""
        array = np.asarray(operand, None if hasattr(operand, "dtype") else np.int64)
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def _model(self, nodes, inputs, outputs):
        read = {name for node in nodes for name in node.input}
        initializers = [x for x in self.initializers if x.name in read]
        results = [ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(nodes, "random", inputs, results, initializers)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def _declaration(name, dtype, shape):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def _has_few_bits(array):
    return not (array[np.isfinite(array)].astype(float) % 2**-8).any()


def _is_tame(array):
    is_small = array.size <= MAX_ELEMENTS and array.ndim <= MAX_RANK
    return is_small and (np.abs(array.astype(float)) <= MAX_MAGNITUDE).all()
