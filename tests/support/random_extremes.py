"""Steps that pass through extreme values, or come close to a pattern that gets fused.

Each ends in moderate numbers again, on which a fault on the way shows.
"""

import numpy as np
from onnx import ValueInfoProto, helper

from support.random_steps import (
    axis_of,
    exact,
    f32,
    features,
    filled,
    floating,
    numeric,
    ranked,
    some_size,
    with_axes,
)

EXTREME_STEPS = []
INT32, INT64, FLOAT32, FLOAT16, FLOAT64 = 6, 7, 1, 10, 11
PRIME = 1009


def step(function):
    EXTREME_STEPS.append(function)
    return function


def mean(m, x, axes):
    return with_axes(m, "ReduceMean", x, axes, 18, rounds=True)


@step
@step
def large_integers(m):
    """Beyond float32's 24 bits, and within the 53 in which ONNX Runtime itself is exact."""
    code, number, bits = m.rng.choice([(INT32, np.int32, 27), (INT64, np.int64, 44)])

    def large():
        return number(m.rng.choice([-1, 1]) * m.rng.randrange(2 ** (bits - 2), 2**bits) | 1)

    small = m.node("Mod", m.node("Cast", m.pick(exact, ranked, filled), to=code), number(9))
    x = m.node("Add", m.node("Mul", small, large()), large())
    axis, base = axis_of(m, x), m.node("Add", small, number(4097))
    y = m.rng.choice(
        [
            lambda: m.node(m.rng.choice(["Sub", "Min", "Max", "Mod"]), x, large()),
            lambda: m.node("Div", x, m.rng.choice([number(-7), large(), base])),
            lambda: m.node(m.rng.choice(["Abs", "Neg", "Sign"]), x),
            lambda: m.node("Pow", base, m.rng.choice([f32(2), number(2), f32(1)])),
            lambda: m.node("Pow", small, m.rng.choice([small, f32(9)])),
            lambda: m.node("Pow", m.node("Abs", x), f32(0.5)),
            lambda: m.node("Clip", x, *sorted([large(), large()])),
            lambda: m.node("Pad", x, [1] * 2 * x.rank, large()),
            lambda: m.node("CumSum", x, axis),
            lambda: m.node("ArgMax", m.node("Add", small, large()), axis=axis),
            lambda: m.node("Where", m.node("Less", m.node("Sub", x, number(1)), x), x, large()),
            lambda: with_axes(m, m.rng.choice(["ReduceMean", "ReduceMax"]), x, [axis], 18),
        ]
    )()
    return m.node("Mod", y, np.array(PRIME, y.dtype))


@step
def hashed_size(m):
    code, factor = m.rng.choice(
        [(INT32, np.int32(1103515245)), (INT64, np.int64(2**47 + 1)), (INT64, np.int64(2**62 + 1))]
    )
    hashed = m.node("Mul", m.node("Cast", some_size(m), to=code), factor)
    return m.node("Mod", hashed, np.array(PRIME, factor.dtype))


@step
def float16_extremes(m):
    """Squares and sums that overflow float16, and masks of its lowest number."""
    half = np.float16
    x = m.node("Cast", m.node("Clip", m.pick(features, filled, exact), f32(-2), f32(2)), to=FLOAT16)
    x, kind = m.node("Mul", x, half(m.rng.choice([1, 512, 16384]))), m.rng.randrange(4)
    if kind == 0:
        mean_square = mean(m, m.node("Pow", x, half(2)), [-1])
        return m.node("Div", x, m.node("Sqrt", m.node("Add", mean_square, half(1e-3))))
    if kind == 1:
        masked = m.node("Where", m.node("Less", x, half(0)), half(-65504), x)
        return m.node("Softmax", masked, axis=-1, rounds=True)
    if kind == 2:
        return m.node("LayerNormalization", x, np.ones(x.shape[-1], half), rounds=True)
    return m.node("Div", mean(m, m.node("Abs", x), [axis_of(m, x)]), half(16384))


@step
def float64_extremes(m):
    x = m.node("Cast", m.pick(floating, ranked, filled, exact), to=FLOAT64)
    lowest, zero = np.float64(m.rng.choice([np.finfo("f8").min, -1e100])), np.float64(0)
    is_hidden, kind = m.node("Less", x, zero), m.rng.randrange(3)
    if kind == 0:
        y = m.node("Exp", m.node("Mul", m.node("Cast", is_hidden, to=FLOAT64), lowest))
    elif kind == 1:
        y = m.node("Softmax", m.node("Where", is_hidden, lowest, x), axis=-1, rounds=True)
    else:
        y = m.node("Div", x, m.node("Add", m.node("Abs", x), np.float64(1e-300)))
    return m.node("Cast", y, to=FLOAT32)


@step
def branch_not_taken(m):
    """At the inputs for which it is not taken, it divides by 0 or reads out of range."""
    x, number = m.pick(numeric, ranked, filled, exact), m.pick(numeric, ranked, filled, exact)
    first = m.node("Gather", m.node("Reshape", number, [-1]), 0)
    is_odd = m.node("Mod", m.node("Cast", first, to=INT64), 2)
    code = helper.np_dtype_to_tensor_dtype(np.dtype(x.dtype))
    divisor, index = m.node("Cast", is_odd, to=code), m.node("Mul", m.node("Sub", is_odd, 1), 99)

    def branch(*nodes):
        return helper.make_graph(nodes, "branch", [], [ValueInfoProto(name=nodes[-1].output[0])])

    names = [f"branch/{len(m.nodes)}.{i}" for i in range(3)]
    risky = branch(
        helper.make_node("Gather", [x.name, index.name], names[:1]),
        helper.make_node("Div", [names[0], divisor.name], names[1:2]),
    )
    safe = m.node("Gather", x, -1)
    return m.node(
        "If",
        m.node("Equal", is_odd, 1),
        then_branch=risky,
        else_branch=branch(helper.make_node("Neg", [safe.name], names[2:])),
        captures=[x, index, divisor, safe],
    )


@step
def almost_a_normalization(m):
    x = m.pick(features, filled, exact)
    first, second = ([m.rng.choice([-1, -1, -2])] for _ in range(2))
    centred = m.node("Sub", x, mean(m, x, first)) if m.rng.random() < 0.7 else x
    spread = mean(m, m.node("Pow", centred, f32(m.rng.choice([2, 4]))), second)
    deviation = m.node("Sqrt", m.node("Add", spread, f32(m.rng.choice([0.01, 1]))))
    y = m.node("Div", m.rng.choice([centred, centred, x]), deviation)
    scale, bias = m.values([2, x.shape[-1]], "float32")
    return m.node("Add", m.node("Mul", y, scale), bias)


@step
def almost_a_gate(m):
    x = m.pick(floating)
    factor = f32(m.rng.choice([1, 1.702])).reshape([1] * m.rng.randint(0, 2))
    gate = m.node(
        "Sigmoid", m.node("Mul", m.rng.choice([x, m.node("Neg", x)]), factor), rounds=True
    )
    return m.node("Mul", *m.rng.sample([x, gate], 2))


@step
def padding_before_a_pool(m):
    x = m.pick(floating, filled, lambda x: x.rank == 4)
    padded = m.node("Pad", x, [0, 0, 1, 1] * 2, f32(m.rng.choice([0, 0, 1])))
    op = m.rng.choice(["MaxPool", "AveragePool"])
    return m.node(op, padded, kernel_shape=[2, 2], rounds=True)


@step
def scales_around_a_product(m):
    """They overflow if they are multiplied with each other, or into the weights, first."""
    x, tiny, huge = m.pick(features, exact), f32(2.0**-100), f32(2.0**100)
    weights = m.values([x.shape[-1], 2], "float32") * f32(m.rng.choice([1, 2**30]))
    y = m.node("Mul", m.node("MatMul", m.node("Mul", x, tiny), weights), huge)
    return m.node("Div", y, np.abs(weights).max().round() + f32(1), rounds=True)
