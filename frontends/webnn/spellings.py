"""What the Rust tool and rustnn write beyond the specification, in the specification's terms."""

import base64
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from webnn_graph.frontends.webnn.calls import Call, checked_options
from webnn_graph.frontends.webnn.constants import stored_tensor
from webnn_graph.ir import ops
from webnn_graph.ir.arithmetic import ACTIVE_BUILDER
from webnn_graph.ir.errors import InvalidGraph, require
from webnn_graph.ir.graph import Value
from webnn_graph.ir.operator import OPERATORS
from webnn_graph.ir.sizes import Expr, Size, maximum, minimum
from webnn_graph.ir.tensors import ArrayTensor
from webnn_graph.ir.types import MAX_RANK, WEBNN_TYPES, broadcast_shapes, product
from webnn_graph.ir.webnn import movement
from webnn_graph.ir.windows import windows_of

POOLS = ("averagePool2d", "maxPool2d", "l2Pool2d")
OPERATOR_NAMES = {
    "round": "roundEven",
    "globalAveragePool": "averagePool2d",
    "globalMaxPool": "maxPool2d",
}
OPTION_NAMES = {
    "cast": {"to": "dataType"},
    "triangular": {"k": "diagonal"},
    **{pool: {"roundingType": "outputShapeRounding"} for pool in POOLS},
}

# Each edits the call, or else builds and returns its result.
Spelling = Callable[[Call], Value | None]
SPELLINGS: dict[str, Spelling] = {}


def respell(call: Call) -> list[Value] | None:
    """Make `call` one of the specification's, or return the results of what stands for it."""
    call.op = OPERATOR_NAMES.get(call.op, call.op)
    for old, new in OPTION_NAMES.get(call.op, {}).items():
        if old in call.options:
            value = call.options.pop(old)
            require(call.options.setdefault(new, value) == value, f"{old} contradicts {new}")
    for key in [key for key, x in call.options.items() if x == [] and _is_optional(call.op, key)]:
        del call.options[key]
    result = SPELLINGS[call.op](call) if call.op in SPELLINGS else None
    return None if result is None else [result]


def _is_optional(op: str, key: str) -> bool:
    """Whether `[]` is how rustnn saves the default. Elsewhere it is a list of no axes or sizes."""
    if key == "axes":
        return op in ("squeeze", "resample2d")
    return f"webnn.{op}" in OPERATORS and key in OPERATORS[f"webnn.{op}"].defaults


def _spelling(*names: str) -> Callable[[Spelling], Spelling]:
    def register(spelling: Spelling) -> Spelling:
        SPELLINGS.update(dict.fromkeys(names, spelling))
        return spelling

    return register


def _apply(function: Callable[..., Value], call: Call) -> Value:
    """Call a function whose signature says what the operands and options must be."""
    count = function.__code__.co_argcount
    require(len(call.operands) == count, f"there must be {count} operands")
    return function(*call.operands, **checked_options(function, call.options))


def _shape(input: Value) -> Value:
    if ACTIVE_BUILDER.get().origin == movement.SIZE_CHECK:  # it must not trust the declaration
        return movement.shape(input)
    return ops.constant(np.array(input.shape, object), "int64")


def _squeeze(input: Value, *, axes: Sequence[int] | None = None) -> Value:
    if axes is None:
        require(input.known_type.is_static, "without axes it is ambiguous on dynamic sizes")
        axes = [axis for axis, size in enumerate(input.shape) if size == 1]
    return ops.squeeze(input, *axes)


def _unsqueeze(input: Value, *, axes: Sequence[int]) -> Value:
    require(input.rank + len(axes) <= MAX_RANK, f"the result has over {MAX_RANK} axes")
    distinct = set(ops.axes_of(axes, input.rank + len(axes)))
    require(len(distinct) == len(axes), "the axes must be distinct")
    return ops.unsqueeze(input, *axes)


def _constant(*, dataType: str, shape: Sequence[int], data: str) -> Value:
    require(dataType.lower() in WEBNN_TYPES, f"no data type {dataType!r}")
    require(len(shape) <= MAX_RANK and all(size > 0 for size in shape), "the shape is invalid")
    try:
        decoded = np.frombuffer(base64.b64decode(data, validate=True), np.uint8)
    except ValueError:
        raise InvalidGraph("data is not base64") from None
    return Value.holding(stored_tensor(dataType.lower(), shape, ArrayTensor(decoded)))


_spelling("shape")(lambda call: _apply(_shape, call))
_spelling("squeeze")(lambda call: _apply(_squeeze, call))
_spelling("unsqueeze")(lambda call: _apply(_unsqueeze, call))
_spelling("constant")(lambda call: _apply(_constant, call))


@_spelling("gather")
def _gather(call: Call) -> None:
    call.options.pop("shape", None)


@_spelling("scatterElements")
def _check(call: Call) -> Value | None:
    if not call.label.startswith(movement.CHECK_LABEL) or len(set(call.operands)) != 1:
        return None
    return movement.check(call.operands[0], call.label.removeprefix(movement.CHECK_LABEL))


@_spelling("split")
def _split(call: Call) -> None:
    call.options.setdefault("splits", call.result_count)


@_spelling("cast")
def _cast(call: Call) -> None:
    dtype = call.options.get("dataType")
    require(dtype in WEBNN_TYPES, f"to must be one of {', '.join(WEBNN_TYPES)}, not {dtype!r}")


@_spelling("reshape")
def _reshape(call: Call) -> Value | None:
    shape = call.options.get("newShape")
    if shape is None and "axes" in call.options:
        return _apply(_squeeze, call)
    return _apply(_reshape_the_rest, call) if isinstance(shape, list) and -1 in shape else None


def _reshape_the_rest(input: Value, *, newShape: Sequence[Size]) -> Value:
    known = [size for size in newShape if size != -1]
    require(len(known) == len(newShape) - 1 and 0 not in known, "-1 in newShape is ambiguous")
    rest = input.count // product(known)
    return ops.reshape(input, [rest if size == -1 else size for size in newShape])


@_spelling("expand")
def _expand(call: Call) -> Value | None:
    return _apply(_expand_like_onnx, call) if len(call.operands) == 2 else None


def _expand_like_onnx(input: Value, shape: Value, *, newShape: Sequence[Size] = ()) -> Value:
    if not newShape:
        sizes = shape.content
        if not sizes or shape.rank != 1 or sizes.count > MAX_RANK or "int" not in shape.dtype:
            raise InvalidGraph(f"the shape {shape.name!r} is not a constant. Give newShape.")
        newShape = [x if isinstance(x, Expr) else int(x) for x in sizes.array()]
    return ops.expand(input, broadcast_shapes(input.shape, newShape))


@_spelling("slice")
def _slice(call: Call) -> Value | None:
    return _apply(_slice_like_onnx, call) if "ends" in call.options else None


def _slice_like_onnx(
    input: Value,
    *,
    starts: Sequence[float],  # as float, since ONNX's 2**63 - 1 is past the range of sizes
    ends: Sequence[float],
    axes: Sequence[int] | None = None,
    steps: Sequence[int] | None = None,
) -> Value:
    axes = range(len(starts)) if axes is None else axes
    steps = [1] * len(starts) if steps is None else steps
    require(len(starts) == len(ends) == len(axes) == len(steps), "the lists differ in length")
    require(all(type(x) is int for x in (*starts, *ends)), "starts and ends must be whole numbers")
    require(all(step > 0 for step in steps), "steps must be positive. Use reverse.")
    for start, end, axis, step in zip(
        starts, ends, ops.axes_of(axes, input.rank), steps, strict=True
    ):
        first, last = (_position(int(x), input.shape[axis]) for x in (start, end))
        input = ops.narrow(input, axis, first, maximum(last - first, 0), step)
    return input


def _position(index: int, extent: Size) -> Size:
    return maximum(extent + index, 0) if index < 0 else minimum(index, extent)


@_spelling("quantizeLinear", "dequantizeLinear")
def _quantization(call: Call) -> None:
    """A scalar scale or zero point stands for one of the input's rank."""
    call.operands[1:] = [
        x if x.rank else ops.with_rank(x, call.operands[0].rank) for x in call.operands[1:]
    ]


@_spelling("conv2d", "convTranspose2d", *POOLS)
def _auto_pad(call: Call) -> None:
    if call.options.get("autoPad", "explicit") != "explicit":
        require(call.op != "convTranspose2d", "autoPad is ambiguous here. Give padding.")
        require(call.operands and all(x.rank == 4 for x in call.operands[:2]), "the rank must be 4")
        given = call.options.get("padding", [0] * 4)
        require(given == [0] * 4, "autoPad contradicts padding")
        keys = _same_padding.__kwdefaults__ or {}
        options = checked_options(
            _same_padding, {k: call.options[k] for k in keys if k in call.options}
        )
        call.options["padding"] = _same_padding(*call.operands[:2], **options)
    call.options.pop("autoPad", None)


def _same_padding(
    input: Value,
    filter: Value | None = None,
    *,
    autoPad: Literal["same-upper", "same-lower"] = "same-upper",
    windowDimensions: Sequence[int] | None = None,
    strides: Sequence[int] = (1, 1),
    dilations: Sequence[int] = (1, 1),
    layout: Literal["nchw", "nhwc"] = "nchw",
    inputLayout: Literal["nchw", "nhwc"] | None = None,
    filterLayout: Literal["oihw", "hwio", "ohwi", "ihwo"] = "oihw",
) -> list[Any]:
    extents = [input.shape[(inputLayout or layout).index(axis)] for axis in "hw"]
    window = [filter.shape[filterLayout.index(x)] for x in "hw"] if filter else windowDimensions
    require(len(window or extents) == 2, "windowDimensions needs 2 entries")
    windows = windows_of(window or extents, strides, dilations, None)
    padding: list[Size] = []
    for extent, x in zip(extents, windows, strict=True):
        total = int(maximum(x.reach - 1 - (extent - 1) % x.stride, 0))
        less, more = total // 2, total - total // 2
        padding += (less, more) if autoPad == "same-upper" else (more, less)
    return padding
