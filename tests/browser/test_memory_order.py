"""Graphs that crash Chromium if TFLite computes at once all that it can."""

import numpy as np
import pytest

from support.arrays import floats, integers
from support.browser import needs_browser, shared_browser
from support.graphs import graph_of
from support.modules import write_module
from webnn_graph.ir import ops
from webnn_graph.ir.builder import constant

pytestmark = needs_browser

BUILD = """async (url) => {
    const model = await (await import(url)).load();
    await model.prepare();
    await model.destroy();
    return model.graphsBuilt;
}"""


@pytest.mark.parametrize(("layer", "gates"), [(ops.gru, 3), (ops.lstm, 4)], ids=["gru", "lstm"])
def test_a_long_recurrence_holds_its_weights_once(layer, gates, tmp_path):
    steps, features, size = 200, 8192, 128

    def build(x):
        weights = (constant(floats(1, gates * size, n) / n) for n in (features, size))
        sums = ops.cumulativeSum(ops.tanh(x), axis=0)  # which XNNPACK leaves to TFLite
        return layer(sums, *weights, steps=steps, hiddenSize=size)

    module = write_module(graph_of(build, x=("float32", (steps, 1, features))), tmp_path)
    assert shared_browser().evaluate(BUILD, shared_browser().url(module)) == 1


def test_large_gathers_take_turns(tmp_path):
    table, rows = floats(50, 1024), integers(0, 9, 2**14)

    def build(table, rows):
        terms = [ops.reduceMax(ops.gather(table, rows + i), axes=[0]) for i in range(40)]
        return sum(terms[1:], terms[0])

    graph = graph_of(build, table=("float32", table.shape), rows=("int32", rows.shape))
    (y,) = (
        shared_browser().run(write_module(graph, tmp_path), {"table": table, "rows": rows}).values()
    )
    np.testing.assert_allclose(y, sum(table[i : i + 10].max(0) for i in range(40)), rtol=1e-5)
