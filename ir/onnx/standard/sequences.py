"""Sequences and optionals whose structure is known at conversion time. They leave no trace."""

from webnn_graph.ir import ops
from webnn_graph.ir.builder import MAX_BUILT
from webnn_graph.ir.errors import Unsupported, require
from webnn_graph.ir.graph import Items, Value
from webnn_graph.ir.onnx.rules import Argument, Unresolved, rule, scalar, sizes


def _items(sequence: Value) -> list[Value]:
    if not isinstance(sequence.content, Items):
        raise Unresolved(sequence)
    return list(sequence.content.values)


def _index(position: Argument, length: int, last: int) -> int:
    index = int(scalar(position))
    require(-length <= index <= last, f"there is no position {index} in a sequence of {length}")
    return index


@rule("SequenceConstruct", "SequenceEmpty")
def sequence_of(*inputs: Value, dtype: int = 1) -> Value:
    return Value.holding(Items(inputs))


@rule("SequenceAt")
def sequence_at(input_sequence: Value, position: Value) -> Value:
    items = _items(input_sequence)
    return items[_index(position, len(items), len(items) - 1)]


@rule("SequenceLength")
def sequence_length(input_sequence: Value) -> Value:
    return ops.constant(len(_items(input_sequence)), "int64")


@rule("SequenceInsert")
def sequence_insert(input_sequence: Value, tensor: Value, position: Value | None = None) -> Value:
    items = _items(input_sequence)
    items.insert(_index(position or len(items), len(items), len(items)), tensor)
    return sequence_of(*items)


@rule("SequenceErase")
def sequence_erase(input_sequence: Value, position: Value | None = None) -> Value:
    items = _items(input_sequence)
    del items[_index(position or -1, len(items), len(items) - 1)]
    return sequence_of(*items)


@rule("ConcatFromSequence")
def concat_from_sequence(input_sequence: Value, *, axis: int, new_axis: int = 0) -> Value:
    return (ops.stack if new_axis else ops.concat)(_items(input_sequence), axis)


@rule("SplitToSequence")
def split_to_sequence(
    input: Value, split: Value | None = None, *, axis: int = 0, keepdims: int = 1
) -> Value:
    if split is not None and split.rank:
        return sequence_of(*ops.split(input, sizes(split), axis))
    extent, step = int(input.shape[axis]), 1 if split is None else scalar(split)
    if extent > step * MAX_BUILT:
        raise Unsupported(f"it makes a sequence of over {MAX_BUILT} tensors")
    parts = ops.split(input, [min(step, extent - i) for i in range(0, extent, step)], axis)
    return sequence_of(*(x if keepdims or split else ops.squeeze(x, axis) for x in parts))


@rule("OptionalHasElement")
def optional_has_element(input: Value | None = None) -> Value:
    return ops.constant(input is not None)


@rule("Optional", "OptionalGetElement")
def optional(input: Value) -> Value:
    return input
