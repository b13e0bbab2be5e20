"""Operators that rearrange, repeat, cut and join."""

from collections.abc import Sequence

from webnn_graph.emitters.onnx.translation import Site, translates
from webnn_graph.emitters.onnx.writer import Term
from webnn_graph.ir.sizes import Expr, Size, lower_bound
from webnn_graph.ir.webnn.movement import split_sizes

BEFORE_THE_START = -(2**63)
PAD_MODES = {"constant": "constant", "edge": "edge", "reflection": "reflect"}


@translates("reshape")
def _reshape(site: Site, x: Term, *, newShape: Sequence[Size]) -> Term:
    """A constant shape, with 0 to copy a size and -1 to infer one, is what fusions look for."""
    if x.shape == tuple(newShape):
        return x
    pattern = [
        size if isinstance(size, int) else 0 if x.shape[axis : axis + 1] == (size,) else -1
        for axis, size in enumerate(newShape)
    ]
    given = [size for size, entry in zip(newShape, pattern, strict=True) if entry != -1]
    if -1 not in pattern or (pattern.count(-1) == 1 and all(lower_bound(n) > 0 for n in given)):
        return site.op("Reshape", x, site.vector(*pattern))
    return site.reshape(x, newShape)


@translates("expand")
def _expand(site: Site, x: Term, *, newShape: Sequence[Size]) -> Term:
    return site.op("Expand", x, site.vector(*newShape))


@translates("transpose")
def _transpose(site: Site, x: Term, *, permutation: Sequence[int] | None) -> Term:
    return site.writer.transpose(x, range(x.rank)[::-1] if permutation is None else permutation)


@translates("tile")
def _tile(site: Site, x: Term, *, repetitions: Sequence[Size]) -> Term:
    return site.op("Tile", x, site.vector(*repetitions)) if x.rank else x


@translates("concat")
def _concat(site: Site, *parts: Term, axis: int) -> Term:
    return site.op("Concat", *parts, axis=axis)


def _sliced(site: Site, x: Term, cuts: Sequence[tuple[Size, Size, int, int]]) -> Term:
    """A cut is a start, an end, an axis and a step."""
    if not cuts:
        return x
    return site.op("Slice", x, *(site.vector(*column) for column in zip(*cuts, strict=True)))


@translates("reverse")
def _reverse(site: Site, x: Term, *, axes: Sequence[int] | None) -> Term:
    axes = range(x.rank) if axes is None else axes
    return _sliced(site, x, [(-1, BEFORE_THE_START, axis, -1) for axis in axes])


@translates("slice")
def _slice(
    site: Site,
    x: Term,
    *,
    starts: Sequence[Size],
    sizes: Sequence[Size],
    strides: Sequence[int] | None,
) -> Term:
    spans = enumerate(zip(starts, sizes, strides or [1] * x.rank, strict=True))
    cuts = [
        (start, start + size, axis, step)
        for axis, (start, size, step) in spans
        if (start, size, step) != (0, x.shape[axis], 1)
    ]
    return _sliced(site, x, cuts)


@translates("split")
def _split(site: Site, x: Term, *, splits: int | Sequence[Size], axis: int) -> list[Term]:
    sizes = split_sizes(x.shape[axis], splits)
    return site.writer.results("Split", len(sizes), x, site.vector(*sizes), axis=axis)


@translates("pad")
def _pad(
    site: Site,
    x: Term,
    *,
    beginningPadding: Sequence[Size],
    endingPadding: Sequence[Size],
    mode: str,
    value: float,
) -> Term:
    amounts = [*beginningPadding, *endingPadding]
    if not any(isinstance(amount, Expr) or amount for amount in amounts):
        return x
    fill = site.writer.literal(value, x.dtype)
    return site.op("Pad", x, site.vector(*amounts), fill, mode=PAD_MODES[mode])


@translates("triangular")
def _triangular(site: Site, x: Term, *, upper: bool, diagonal: int) -> Term:
    return site.op("Trilu", x, site.sizes.scalar(diagonal), upper=int(upper))


@translates("iota", dialect="core")
def _iota(site: Site, *, length: Size, dataType: str) -> Term:
    return site.arange(length)


@translates("check", dialect="core")
def _check(site: Site, fault: Term, *, message: str) -> Term:
    """An index out of range makes ONNX Runtime fail, and name the node."""
    name = site.writer.names.fresh("check")
    return site.writer.node("Gather", [fault, fault], ["int32"], name=f"{name}: {message}")[0]


@translates("shape", dialect="core")
def _shape(site: Site, x: Term) -> Term:
    return site.writer.node("Shape", [x], ["int64"])[0]
