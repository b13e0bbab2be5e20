"""Element indices that only repeat along the other axes move whole rows."""

import numpy as np
import pytest

import webnn_graph
from support.models import assert_close, parse, reference

NODES = {
    "gather": "y = GatherElements<axis = 1>(x, all)",
    "scatter": "y = ScatterElements<axis = 1>(x, all, u)",
    "sum": 'y = ScatterElements<axis = 1, reduction = "add">(x, all, u)',
}


@pytest.mark.parametrize("node", NODES.values(), ids=NODES)
@pytest.mark.parametrize("width", [1, 3], ids=["rows", "elements"])
def test_expanded_indices(node, width):
    model = parse(
        f"""(float[2, n, 3] x, int64[k, {width}] i, float[2, k, 3] u) => (y) {{
            shape = Shape(u)  all = Expand(i, shape)  {node} }}"""
    )
    graph = webnn_graph.convert(model, dynamic=True, target="webnn", max_dims={"n": 9, "k": 9})
    if width == 1:
        assert not any(x.op.endswith("Elements") for x in graph)
    rng = np.random.default_rng(0)
    for n, k in (5, 2), (4, 7):
        inputs = {
            "x": rng.random((2, n, 3), np.float32),
            "i": rng.integers(-n, n, (k, width)),
            "u": rng.random((2, k, 3), np.float32),
        }
        assert_close(webnn_graph.run(graph, inputs), reference(model, inputs))
