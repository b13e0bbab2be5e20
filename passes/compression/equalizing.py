"""Balances the channels of images, whose kernels have one scale for all of them.

A positive factor for each channel passes through relu, max pooling and sums. So the convolutions
that write a region of such nodes can divide by it, and those that read it multiply, at no cost.
"""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from webnn_graph.ir import ops
from webnn_graph.ir.builder import Builder
from webnn_graph.ir.graph import Node, Value
from webnn_graph.ir.operator import named
from webnn_graph.ir.patterns import producer
from webnn_graph.ir.tensors import ComputedTensor
from webnn_graph.ir.types import Array
from webnn_graph.ir.walks import reachable
from webnn_graph.passes.compression.balancing import TINY, balance_of
from webnn_graph.passes.compression.statistics import Channels

CARRIERS = named("relu maxPool2d add")
UNEVEN = 4  # the widest channel over the median one, from which a multiplication pays for itself


@dataclass
class Region:
    """Images that must share their factors, and the nodes at its border."""

    values: list[Value] = field(default_factory=list)
    writers: list[Node] = field(default_factory=list)  # convolutions, as are the readers
    readers: list[Node] = field(default_factory=list)
    inlets: list[Value] = field(default_factory=list)  # what other nodes write
    outlets: list[tuple[Value, Node]] = field(default_factory=list)


def equalize(
    convolutions: Container[Node], seen: Mapping[Value, Channels], strength: float
) -> Iterator[tuple[Region, Array]]:
    """Balance the regions around the values in `seen`. Yields each with what it was divided by."""
    for region in list(_regions(convolutions, seen)):
        peaks = [seen[x].peak for x in region.values if x in seen]
        spread = np.max([x / max(x.max(), TINY) for x in peaks], 0)
        if (region.inlets or region.outlets) and spread.max() < UNEVEN * np.median(spread):
            continue
        if any(producer(x, "webnn.clamp") for x in region.inlets):  # its kernel has rounded it
            continue
        filters = [_content(x.operands[1]) for x in region.readers if not x.attrs.get("groups")]
        balance = balance_of(spread, filters, strength)
        _rescale(region, balance)
        yield region, balance


def _regions(convolutions: Container[Node], values: Iterable[Value]) -> Iterator[Region]:
    taken: set[Value] = set()
    for start in values:
        if start not in taken:
            region = Region()
            region.values = list(reachable(start, partial(_explore, region, convolutions)))
            taken.update(region.values)
            yield region


def _explore(region: Region, convolutions: Container[Node], value: Value) -> Iterator[Value]:
    """Add the nodes that border on `value` to the region, and yield the values that join it."""
    if value.producer and value.producer in convolutions:
        region.writers.append(value.producer)
    elif value.producer and _carries(value.producer):
        yield from value.producer.operands
    else:
        region.inlets.append(value)
    for user in value.users:
        if user in convolutions:
            region.readers.append(user)
        elif _carries(user):
            yield user.output
        elif value not in region.inlets:
            region.outlets.append((value, user))


def _carries(node: Node) -> bool:
    if node.op not in CARRIERS or "layout" in node.attrs:
        return False
    return node.op != "webnn.add" or node.operands[0].shape == node.operands[1].shape


def _rescale(region: Region, balance: Array) -> None:
    for node in region.writers:
        x, filter, *bias = node.operands
        filter = _scaled(filter, 1 / balance.reshape(-1, 1, 1, 1))
        node.set_inputs([x, filter, *(_scaled(y, 1 / balance) for y in bias)])
    for node in region.readers:
        x, filter, *bias = node.operands
        by_group = balance.reshape(node.attrs.get("groups", 1), -1, 1, 1)
        factors = by_group.repeat(int(filter.shape[0]) // len(by_group), 0)
        node.set_inputs([x, _scaled(filter, factors), *bias])
    for value, user in region.outlets:
        _multiply_for(user, value, balance)
    for value in region.inlets:
        for user in [x for x in value.users if x in region.readers or _carries(x)]:
            _multiply_for(user, value, 1 / balance)


def _multiply_for(user: Node, image: Value, factors: Array) -> None:
    """Make `user` read the image with each channel multiplied by its factor."""
    with Builder(user):
        scaled = image * ops.constant(factors.reshape(1, -1, 1, 1), image.dtype)
    user.set_inputs(scaled if x is image else x for x in user.inputs)


def _content(weight: Value) -> Array:
    assert weight.content
    return weight.content.array()


def _scaled(weight: Value, factors: Array) -> Value:
    content = weight.content
    assert content

    def compute() -> Array:
        return np.multiply(content.array(), factors).astype(content.dtype)

    return Value.holding(
        ComputedTensor(content.dtype, content.shape, compute, [content]), weight.name
    )
