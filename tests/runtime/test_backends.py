"""The ONNX emitter and the operators' evaluators agree, on every operator, type and size."""

import itertools

import numpy as np
import pytest

from support.graphs import graph_of
from webnn_graph.emitters.onnx.translation import TRANSLATIONS
from webnn_graph.ir import ops
from webnn_graph.ir.errors import InvalidGraph
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.sizes import Dimension, evaluate, maximum, minimum
from webnn_graph.ir.types import WEBNN_TYPES, is_float, numpy_type, value_range
from webnn_graph.runtime import run

FLOATS = ("float32", "float16")
NUMBERS = tuple(x for x in WEBNN_TYPES if "int4" not in x)
IMAGE, NHWC = ("n", 4, 7, 6), ("n", 7, 6, 4)
CASES = {}


def case(name, *shapes, types=WEBNN_TYPES, values="any", **options):
    """An operand is a shape, in which "n" is dynamic, or a type and a shape, or None."""
    label = " ".join([name, *(f"{key}={x}" for key, x in options.items())])
    CASES[f"{len(CASES)} {label}"] = name, shapes, types, values, options


def every(**choices):
    return [dict(zip(choices, x, strict=True)) for x in itertools.product(*choices.values())]


UNARY = "abs neg sign relu identity ceil floor roundEven cos sin tan tanh erf exp log sqrt "
UNARY += "reciprocal sigmoid softplus softsign gelu hardSwish isNaN isInfinite logicalNot"
BINARY = "add sub mul div max min equal notEqual greater lesser greaterOrEqual lesserOrEqual "
BINARY += "logicalAnd logicalOr logicalXor prelu"
for name in UNARY.split():
    case(name, ("n", 16), values="special")
for name in BINARY.split():
    case(name, ("n", 1, 8), (4, 8), values="special")
case("prelu", ("n", 8), (8,))
case("pow", ("n", 8), (8,), values="natural")
case("pow", ("n", 8), (8,), types=FLOATS, values="small")
case("elu", ("n", 8), alpha=2)
case("leakyRelu", ("n", 8), alpha=0.3)
case("hardSigmoid", ("n", 8), alpha=0.3, beta=0.4)
case("linear", ("n", 8), alpha=3, beta=-1.5)
for bounds in every(minValue=[-np.inf, -1, np.nan], maxValue=[np.inf, 2.5, 300]):
    case("clamp", ("n", 16), values="special", **bounds)
case("where", ("uint8", ("n", 1)), (8,), ("n", 8))
for target in WEBNN_TYPES:
    case("cast", ("n", 8), types=NUMBERS, values="natural", dataType=target)

for index in "int32", "uint32", "int64":
    case("gather", ("n", 5), (index, (2, 3)), axis=1)
    case("gather", ("n+1", 5), (index, ()))
    case("gatherElements", ("n", 5), (index, ("n", 3)), axis=1)
    case("gatherND", ("n+1", 5, 2), (index, ("n", 2)))
    case("scatterElements", ("n", 5), (index, ("n", 1)), ("n", 1), axis=1)
    case("scatterND", ("n+1", 5, 2), (index, (1, 2)), (1, 2))
case("gather", ("n", 5), ("int64", ("n",)))

for shape in ("n", 2, 3), (3, "n", 2), (6, "n"), ("n*6",), (2, "n*3", 1):
    case("reshape", ("n", 6), newShape=shape)
case("reshape", ("n", "n", 2), newShape=(2, "n", "n"))
case("expand", ("n", 1), newShape=("n", "n", "n+1"))
case("transpose", ("n", 2, 3))
case("transpose", ("n", 2, 3), permutation=[1, 0, 2])
case("tile", ("n", 2), repetitions=[2, "n"])
case("concat", ("n", 2), (1, 2), ("n", 2), axis=0)
for axes in None, [], [0]:
    case("reverse", ("n", 3), axes=axes)
case("slice", ("n", 7), starts=["n//2", 1], sizes=["n-n//2", 5], strides=[1, 2])
case("split", ("n", 6), splits=3, axis=1)
case("split", ("n", 6), splits=["n//2", "n-n//2"])
case("pad", ("n", 3), beginningPadding=["n", 1], endingPadding=[2, 0], value=3)
for mode in "edge", "reflection":
    case("pad", ("n", 3), beginningPadding=[0, 2], endingPadding=[0, 1], mode=mode)
for options in every(upper=[True, False], diagonal=[-1, 2]):
    case("triangular", (2, "n", 4), **options)

for options in {}, {"axes": []}, {"axes": [2, 0], "keepDimensions": True}, {"axes": [1]}:
    for name in "L1", "Product", "Sum", "SumSquare":
        case(f"reduce{name}", ("n", 2, 2), values="small", **options)
    for name in "L2", "LogSum", "LogSumExp", "Mean":
        case(f"reduce{name}", ("n+1", 2, 3), types=FLOATS, values="natural", **options)
    case("reduceMax", ("n", 2, 3), types=NUMBERS, **options)
    case("reduceMin", ("n", 2, 3), types=NUMBERS, **options)
case("reduceSum", ("n", 5))
case("reduceSum", ())
for name in "argMax", "argMin":
    case(name, ("n", 5), axis=1)
    case(name, ("n+1", 5), axis=0, keepDimensions=True, outputDataType="int64")
for options in every(exclusive=[False, True], reversed=[False, True]):
    case("cumulativeSum", ("n", 3), types=NUMBERS, axis=0, **options)
for axis in 0, 1:
    case("softmax", ("n", 3, 2), axis=axis)
case("matmul", (2, 1, 3, "n"), (2, "n", 4))
case("matmul", (2, "n", 3), (3, 4))
case("gemm", (3, "n"), (4, 3), (4,), alpha=2, beta=0.5, aTranspose=True, bTranspose=True)
case("gemm", (3, "n"), ("n", 4), (3, 1))

for axis, size in enumerate((2, "n", 3)):
    case("batchNormalization", (2, "n", 3), *[(size,)] * 4, values="natural", axis=axis)
case("batchNormalization", ("n", 3), (3,), (3,), None, (3,), values="natural", epsilon=1)
case("instanceNormalization", IMAGE, (4,), (4,))
case("instanceNormalization", NHWC, layout="nhwc")
case("layerNormalization", ("n", 3, 4))
case("layerNormalization", ("n", 3, 4), (4, "n"), (4, "n"), axes=[2, 0], epsilon=0.1)
case("layerNormalization", ("n", 3), (), (), axes=[])
for scale, integer in itertools.product(
    [(1, 1, 1), (1, 4, 1), ("n", 2, 6), (1, 2, 3), ("n", 1, 1)],
    ["int8", "uint8", "int4", "uint4", "int32"],
):
    parameters = scale, (integer, scale)
    case("quantizeLinear", ("n", 4, 6), *parameters, values="dyadic")
    case("dequantizeLinear", (integer, ("n", 4, 6)), *parameters, values="dyadic")

GEOMETRY = {"padding": [1, 0, 2, 1], "strides": [2, 1], "dilations": [1, 2]}
for layout in "oihw", "hwio", "ohwi", "ihwo":
    filter = tuple({"o": 6, "i": 2, "h": 3, "w": 2}[x] for x in layout)
    case("conv2d", IMAGE, filter, (6,), groups=2, filterLayout=layout, **GEOMETRY)
case("conv2d", NHWC, (3, 4, 2, 2), inputLayout="nhwc")
for layout in "iohw", "hwoi", "ohwi":
    filter = tuple({"o": 3, "i": 4, "h": 3, "w": 2}[x] for x in layout)
    case("convTranspose2d", IMAGE, filter, (6,), groups=2, filterLayout=layout, **GEOMETRY)
case(
    "convTranspose2d", NHWC, (4, 2, 3, 3), inputLayout="nhwc", strides=[2, 2], outputSizes=[16, 13]
)
case("convTranspose2d", (1, 4, "n+1", 3), (4, 2, 3, 3), strides=[2, 2], outputPadding=[1, 0])
for name in "averagePool2d", "maxPool2d", "l2Pool2d":
    types, tall = (*FLOATS, "int8", "int32") if name == "maxPool2d" else FLOATS, (1, 2, "n+3", 5)
    window = {"windowDimensions": [3, 2], "strides": [2, 2], "types": types}
    case(name, tall, types=types)
    case(name, NHWC, layout="nhwc", **window)
    case(name, IMAGE, windowDimensions=[3, 2], types=types, **GEOMETRY)
    case(name, tall, outputShapeRounding="ceil", **window)
    case(name, tall, outputShapeRounding="ceil", padding=[1, 2, 1, 1], **window)
    case(name, IMAGE, outputSizes=[4, 3], padding=[1, 0, 0, 0], **window)
for mode in "nearest-neighbor", "linear":
    common = {"mode": mode, "types": (*FLOATS, "uint8") if mode != "linear" else FLOATS}
    case("resample2d", IMAGE, scales=[2, 3], **common)
    case("resample2d", (1, 2, "n+2", 5), scales=[0.5, 1.7], **common)
    case("resample2d", NHWC, sizes=[4, 14], axes=[2, 1], **common)
    case("resample2d", (3, "n", 4, 6), sizes=[2, 1], axes=[0, 3], **common)

for options in every(direction=["forward", "backward", "both"], returnSequence=[True]):
    d, sizes = 1 + (options["direction"] == "both"), {"steps": 3, "hiddenSize": 2, **options}
    gru = (3, "n", 4), (d, 6, 4), (d, 6, 2), (d, 6), (d, 6), (d, "n", 2)
    case("gru", *gru, **sizes)
    case("gru", *gru[:4], layout="rzn", resetAfter=False, activations=["tanh", "relu"], **sizes)
    lstm = (3, "n", 4), (d, 8, 4), (d, 8, 2), (d, 8), (d, 8)
    case("lstm", *lstm, None, (d, "n", 2), (d, "n", 2), layout="ifgo", **sizes)
    case("lstm", *lstm, (d, 6), **sizes)
case("lstm", (3, "n", 4), (1, 8, 4), (1, 8, 2), steps=3, hiddenSize=2, activations=["tanh"] * 3)
case("gruCell", ("n", 4), (6, 4), (6, 2), ("n", 2), (6,), hiddenSize=2)
case("lstmCell", ("n", 4), (8, 4), (8, 2), ("n", 2), ("n", 2), hiddenSize=2)


def sample(random, dtype, shape, values):
    least, most = value_range(dtype)
    if values == "dyadic" and is_float(dtype):  # quotients are exact, and some are ties
        data = 2.0 ** random.integers(-2, 3, shape)
    elif values in ("small", "natural", "dyadic"):
        data = random.integers(0 if values == "natural" else max(least, -2), 4, shape)
        data = data + 0.25 if is_float(dtype) else data
    elif is_float(dtype):
        data = random.normal(size=shape)
        if values == "special":
            special = random.choice([0, 0.5, 2.5, -30, np.inf, -np.inf, np.nan], shape)
            data = np.where(random.random(shape) < 0.3, special, data)
    else:  # not the least, whose quotient by -1 overflows
        choices = [x for x in (least + 1, -7, -2, 0, 0, 1, 2, 3, most - 1, most) if least <= x]
        data = random.choice(np.array(choices, numpy_type(dtype)), shape)
    return np.asarray(data).astype(numpy_type(dtype))


def with_sizes(item, n):
    if isinstance(item, list | tuple):
        return [with_sizes(x, n) for x in item]
    return eval(item, {"n": n}) if isinstance(item, str) and item[:2].strip("+-*/") == "n" else item


def graph_for(name, operands, dtype, options):
    n = Dimension("n", 9).size
    inputs = {
        f"x{i}": with_sizes(x if x and x[0] in WEBNN_TYPES else (dtype, x), n)
        for i, x in enumerate(operands)
        if x is not None
    }

    def build(*values):
        given = dict(zip(inputs, values, strict=False))
        arguments = [given.get(f"x{i}") for i in range(len(operands))]
        sized = {key: with_sizes(x, n) for key, x in options.items()}
        return OPERATORS[f"webnn.{name}"].results(*arguments, **sized)

    return graph_of(build, **inputs, size=("uint8", [n]))


def assert_backends_agree(graph, inputs, message=""):
    expected = run(graph, inputs, "numpy")
    for name, actual in run(graph, inputs).items():
        wanted = expected[name]
        if is_float(wanted.dtype.name):
            tolerance = 1e-2 if wanted.dtype == np.float16 else 2e-5
            np.testing.assert_allclose(
                actual, wanted, tolerance, tolerance, err_msg=message, strict=True
            )
        else:
            np.testing.assert_array_equal(actual, wanted, message, strict=True)


@pytest.mark.parametrize("label", CASES)
def test_backends_agree(label):
    name, operands, types, values, options = CASES[label]
    random, accepted = np.random.default_rng(0), []
    for dtype in types:
        try:
            graph = graph_for(name, operands, dtype, options)
        except InvalidGraph:
            continue
        accepted.append(dtype)
        for n in range(graph.dimensions[0].min, 6):
            shapes = {x: [evaluate(size, {"n": n}) for size in x.shape] for x in graph.inputs}
            inputs = {x.name: sample(random, x.dtype, shapes[x], values) for x in graph.inputs}
            assert_backends_agree(graph, inputs, f"{dtype}, n = {n}")
    assert accepted


def test_every_operator_has_a_translation_and_a_case():
    in_graphs = {op for op in OPERATORS if not op.startswith("host.")}
    assert set(TRANSLATIONS) == in_graphs
    assert {f"webnn.{case[0]}" for case in CASES.values()} == in_graphs - {
        "core.check",
        "core.iota",
        "core.shape",
    }


def test_sizes_are_computed_from_the_shapes_of_the_inputs():
    a, b = Dimension("a", 6).size, Dimension("b", 6).size
    sizes = [a * b * 3 - 1, (a - b) // 4, (a - 3) // b, minimum(a, b + 1), maximum(a - 2, b), 7]

    def build(x):
        ratios = ops.cast(ops.constant([a, 3]), "float32") / 4
        return [ops.constant(sizes), ops.constant(a, "int32"), ratios, ops.arange(a + b, "float32")]

    graph = graph_of(build, x=("float32", [a, b]))
    for shape in itertools.product(range(7), repeat=2):
        inputs = {"x": np.zeros(shape, np.float32)}
        assert_backends_agree(graph, inputs, str(shape))
        values = dict(zip("ab", shape, strict=True))
        assert run(graph, inputs)["y0"].tolist() == [evaluate(x, values) for x in sizes]
