"""Convolution, pooling and resampling. ONNX has them in the layout nchw only."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from webnn_graph.emitters.onnx.translation import Site, translates
from webnn_graph.emitters.onnx.writer import Term
from webnn_graph.ir.decompositions.pooling import pool_by_padding
from webnn_graph.ir.sizes import Size
from webnn_graph.ir.types import is_float
from webnn_graph.ir.webnn.images import Layout, permutation, rearranged
from webnn_graph.ir.webnn.pooling import pool_geometry
from webnn_graph.ir.windows import Window, windows_of

POOLS = {"averagePool2d": "AveragePool", "maxPool2d": "MaxPool", "l2Pool2d": "LpPool"}
REPEATING = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}


def _laid_out(site: Site, x: Term, source: str, wanted: str) -> Term:
    return site.writer.transpose(x, permutation(source, wanted))


def _extents(shape: Sequence[Size], layout: str) -> tuple[Size, ...]:
    return rearranged(shape, layout, "hw")


def _attributes(windows: Sequence[Window]) -> dict[str, Any]:
    return {
        "kernel_shape": [int(x.size) for x in windows],
        "strides": [x.stride for x in windows],
        "dilations": [x.dilation for x in windows],
        "pads": [*(int(x.before) for x in windows), *(int(x.after) for x in windows)],
    }


@translates("conv2d")
def _conv2d(
    site: Site,
    x: Term,
    filter: Term,
    bias: Term | None = None,
    *,
    groups: int,
    inputLayout: str,
    filterLayout: str,
    **geometry: Any,
) -> Term:
    windows = windows_of(_extents(filter.shape, filterLayout), **geometry)
    x, filter = (
        _laid_out(site, x, inputLayout, "nchw"),
        _laid_out(site, filter, filterLayout, "oihw"),
    )
    result = site.op("Conv", x, filter, bias, group=groups, **_attributes(windows))
    return _laid_out(site, result, "nchw", inputLayout)


@translates("convTranspose2d")
def _conv_transpose2d(
    site: Site,
    x: Term,
    filter: Term,
    bias: Term | None = None,
    *,
    groups: int,
    inputLayout: str,
    filterLayout: str,
    outputPadding: object,
    outputSizes: object,
    **geometry: Any,
) -> Term:
    windows = windows_of(_extents(filter.shape, filterLayout), **geometry)
    spans = map(Window.span, windows, _extents(x.shape, inputLayout))
    sizes = _extents(site.result_shape, inputLayout)
    result = site.op(
        "ConvTranspose",
        _laid_out(site, x, inputLayout, "nchw"),
        _laid_out(site, filter, filterLayout, "iohw"),
        bias,
        group=groups,
        output_padding=[int(size - span) for size, span in zip(sizes, spans, strict=True)],
        **_attributes(windows),
    )
    return _laid_out(site, result, "nchw", inputLayout)


def _pool(name: str, op_type: str, site: Site, x: Term, *, layout: Layout, **options: Any) -> Term:
    extents = _extents(x.shape, layout)
    windows, counts = pool_geometry(extents, **options)
    if [x._replace(stride=1) for x in windows] == [Window(extent) for extent in extents]:
        result = _pool_whole(op_type, site, _laid_out(site, x, layout, "nchw"))
        return _laid_out(site, result, "nchw", layout)
    # ONNX's own rounding up drops a window that starts in the padding; more padding does not.
    windows = [
        x if count == x.places(extent) else x._replace(after=x.after + x.stride - 1)
        for x, extent, count in zip(windows, extents, counts, strict=True)
    ]
    if any(max(w.before, w.after) >= (w.size if w.dilation == 1 else 1) for w in windows):
        # A window can lie wholly in the padding, which ONNX Runtime refuses or divides by 0 for.
        return site.inline(lambda y: [pool_by_padding(name, y, windows, layout)], [x])[0]
    result = site.op(op_type, _laid_out(site, x, layout, "nchw"), **_attributes(windows))
    return _laid_out(site, result, "nchw", layout)


def _pool_whole(op_type: str, site: Site, x: Term) -> Term:
    if op_type == "AveragePool":
        return site.op("GlobalAveragePool", x)
    return site.op("ReduceMax" if op_type == "MaxPool" else "ReduceL2", x, site.vector(2, 3))


for _name, _op_type in POOLS.items():
    translates(_name)(partial(_pool, _name, _op_type))


@translates("resample2d")
def _resample2d(site: Site, x: Term, *, mode: str, axes: Sequence[int] | None, **_: Any) -> Term:
    axes = sorted(axes or (2, 3))
    old, new = ([shape[axis] for axis in axes] for shape in (x.shape, site.result_shape))
    factors = [n // o for o, n in zip(old, new, strict=True) if n // o * o == n]
    are_whole = len(factors) == 2 and all(isinstance(factor, int) for factor in factors)
    if mode != "linear" and not (are_whole and is_float(x.dtype)):
        # In whole numbers, a position that falls between two elements cannot round the wrong way.
        for axis, extent, size in zip(axes, old, new, strict=True):
            x = site.op("Gather", x, _nearest(site, extent, size), axis=axis)
        return x
    order = [*(axis for axis in range(4) if axis not in axes), *axes]
    if are_whole:
        amounts = [site.writer.literal([1, 1, *factors], "float32"), None]
    else:
        amounts = [None, site.vector(*(site.result_shape[axis] for axis in order))]
    images = site.writer.transpose(x if is_float(x.dtype) else site.cast(x, "float32"), order)
    method = {"mode": "linear"} if mode == "linear" else REPEATING
    result = site.writer.untranspose(site.op("Resize", images, None, *amounts, **method), order)
    return result if is_float(x.dtype) else site.op("Round", result)


def _nearest(site: Site, extent: Size, size: Size) -> Term:
    """For each of `size` positions, the nearest of `extent`; the lower one in a tie."""
    scalar = site.sizes.scalar
    scaled = site.op("Mul", site.arange(size), scalar(2 * extent))
    return site.op("Div", site.op("Add", scaled, scalar(extent - 1)), scalar(2 * size))
