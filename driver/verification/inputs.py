"""Makes up inputs that a model is likely to accept: indices in range, and masks that pad."""

from collections.abc import Iterator, Mapping

import numpy as np

from webnn_graph.ir.graph import Graph, Node, Value
from webnn_graph.ir.operator import Trait, has_trait
from webnn_graph.ir.ports import model_name
from webnn_graph.ir.sizes import dimensions_of, evaluate
from webnn_graph.ir.types import Array, TensorType, is_float, numpy_type, value_range
from webnn_graph.ir.walks import reachable
from webnn_graph.ir.webnn.indexing import indexed_sizes

SMALL_INTEGERS = 1, 4  # for those that index nothing, and may be lengths or divisors


def candidate_inputs(
    types: Mapping[str, TensorType], graph: Graph, sizes: Mapping[str, int], pads: bool = True
) -> Iterator[dict[str, Array]]:
    """Varied inputs first, then tamer ones for a model that those do not suit."""
    random = np.random.default_rng(0)
    integers = (x for x in graph.inputs if not is_float(x.dtype))
    limits = {model_name(graph, x.name): _index_limit(x, sizes) for x in integers}
    pads = pads and not any(x.is_cache_length for x in graph.true_dimensions)
    shapes = {name: [evaluate(size, sizes) for size in x.shape] for name, x in types.items()}

    def made(name: str, dtype: str, tameness: int) -> Array:
        shape = shapes[name]
        if "mask" in name.lower():
            return _mask(shape, pads and not tameness)
        if is_float(dtype):
            return random.uniform(0.1, 1, shape) if tameness else random.standard_normal(shape)
        if tameness:
            return np.full(shape, 2 - tameness)
        if limit := limits.get(name):
            return random.integers(0, min(limit, int(value_range(dtype)[1]) + 1), shape)
        if numpy_type(dtype).itemsize == 1:
            least, most = map(int, value_range(dtype))
            return random.integers(least, most + 1, shape)
        return random.integers(*SMALL_INTEGERS, shape)

    for tameness in range(3):
        yield {
            name: np.asarray(made(name, dtype, tameness)).astype(numpy_type(dtype))
            for name, (dtype, _) in types.items()
        }


def _mask(shape: list[int], pads: bool) -> Array:
    """Ones, but for the last quarter of the last row."""
    mask = np.ones(shape)
    if pads and mask.size and mask.ndim:
        mask.reshape(-1)[mask.size - (shape[-1] + 1) // 4 :] = 0
    return mask


def _index_limit(source: Value, sizes: Mapping[str, int]) -> int | None:
    """The least extent that `source`, or an integer made from it, is an index into."""
    lookups = (
        node for x in reachable(source, _integers_from) for node in x.users if _indexes(x, node)
    )
    extents = (size for node in lookups for size in indexed_sizes(node))
    known = (x for x in extents if all(d.name in sizes for d in dimensions_of([x])))
    return min((evaluate(extent, sizes) for extent in known), default=None)


def _indexes(value: Value, node: Node) -> bool:
    return has_trait(node, Trait.INDEXING) and node.inputs[1] is value


def _integers_from(value: Value) -> Iterator[Value]:
    """The integers that are computed from `value`, and the inputs of stages that are given it."""
    for node in value.users:
        if _indexes(value, node):
            continue
        yield from (x for x in node.outputs if x.dtype in ("int32", "uint32", "int64"))
        if node.is_host_step and node.subgraphs:
            name = node.attrs["names"][node.inputs.index(value)]
            yield from (x for body in node.subgraphs for x in body.inputs if x.name == name)
