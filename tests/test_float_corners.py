"""Floating-point corners that are computed exactly."""

import numpy as np
import pytest

import webnn_graph
from support import pywebnn
from support.browser import needs_browser, run_in_browser
from support.graphs import graph_of
from support.models import parse, reference
from webnn_graph.ir import ops

RUNNERS = [
    (".webnn", webnn_graph.run),
    pytest.param(".webnn", pywebnn.run, marks=pywebnn.needs_pywebnn),
    pytest.param(".js", run_in_browser, marks=needs_browser),
]
COUNT = 4000


def anywhere(dtype, seed, least):
    """Numbers with every exponent from `least` on, after some that are special."""
    random, most = np.random.default_rng(seed), np.finfo(dtype).max
    numbers = 2 ** random.uniform(least, np.log2(float(most)), COUNT) * random.choice(
        [-1, 1], COUNT
    )
    special = [0, 1, 3, most, -most, np.inf, np.nan, 0.1]
    numbers[:64] = np.repeat(special, 8) if seed else np.tile(special, 8)
    return numbers.astype(dtype)


@pytest.mark.parametrize(("suffix", "run"), RUNNERS)
@pytest.mark.parametrize(
    ("dtype", "divisor"),
    [("float32", x) for x in (None, 3, 1, -4, 0.1, 1e37)] + [("float16", None), ("float16", 0.3)],
)
def test_mod_is_exact_for_any_quotient(dtype, divisor, suffix, run, tmp_path):
    # Chromium takes denormals for 0, and the last bit of a divisor must not be one.
    least = -24 if dtype == "float16" else -102 if suffix == ".js" else -149
    inputs = {"a": anywhere(dtype, 0, least), "b": anywhere(dtype, 1, least)}
    fixed = {"b": np.array(divisor, dtype)} if divisor else {}
    inputs = {name: x for name, x in inputs.items() if name not in fixed}
    ports = ", ".join(f"{dtype.removesuffix('32')}[{COUNT}] {name}" for name in inputs)
    model = parse(f"({ports}) => (y) {{ y = Mod<fmod = 1>(a, b) }}", **fixed)
    path = tmp_path / f"m{suffix}"
    webnn_graph.convert(model, path)
    np.testing.assert_array_equal(run(path, inputs)["y"], reference(model, inputs)["y"])


@pytest.mark.parametrize(("suffix", "run"), RUNNERS)
def test_integer_power_whose_float_exponent_is_data(suffix, run, tmp_path):
    model = parse("(int64[7] x, float[7] e) => (y) { y = Pow(x, e) }")
    inputs = {
        "x": np.array([50001**2 - 1, 50001**2, 4097, 49, 16, 10, 2]),
        "e": np.array([0.5, 0.5, 3, 1.5, 0.25, 2.5, -1.5], np.float32),
    }
    webnn_graph.convert(model, path := tmp_path / f"m{suffix}")
    np.testing.assert_array_equal(run(path, inputs)["y"], reference(model, inputs)["y"])


def test_float16_option_beyond_float16():
    graph = graph_of(lambda x: ops.linear(x, alpha=1e5), x=("float16", (2,)))
    inputs = {"x": np.array([0, 2**-10], np.float16)}
    (result,) = webnn_graph.run(graph, inputs, "numpy").values()
    assert result.tolist() == [0, np.float16(1e5 / 1024)]
