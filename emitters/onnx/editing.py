"""Edits of ONNX nodes that are already written."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import onnx


def rename_values(nodes: Iterable[onnx.NodeProto], names: Mapping[str, str]) -> None:
    """Rename values wherever the nodes, or those of their subgraphs, read or write them."""
    for node in _with_nested(nodes):
        for listed in node.input, node.output:
            if not names.keys().isdisjoint(listed):
                listed[:] = [names.get(x, x) for x in listed]


def needed_for(
    outputs: Iterable[str], nodes: Sequence[onnx.NodeProto]
) -> tuple[list[onnx.NodeProto], set[str]]:
    """The nodes that the outputs depend on, and the names of the values that do."""
    kept, names = [], set(outputs)
    for node in reversed(nodes):
        if not names.isdisjoint(node.output):
            kept.append(node)
            names.update(name for reader in _with_nested([node]) for name in reader.input if name)
    return kept[::-1], names


def _with_nested(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            if attribute.type == onnx.AttributeProto.GRAPH:
                yield from _with_nested(attribute.g.node)
