"""Small models that need host steps, each with inputs that give several sizes."""

from typing import NamedTuple

import numpy as np
import onnx

from support.arrays import normal
from support.models import parse


class Case(NamedTuple):
    model: onnx.ModelProto
    runs: list[dict[str, np.ndarray]]


def case(text, *runs, **weights):
    """Each run lists the inputs in order."""
    model = parse(text, **weights)
    types = {x.name: x.type.tensor_type.elem_type for x in model.graph.input}
    dtypes = [onnx.helper.tensor_dtype_to_np_dtype(x) for x in types.values()]
    arrays = (map(np.asarray, run, dtypes) for run in runs)
    return Case(model, [dict(zip(types, x, strict=True)) for x in arrays])


ZERO = np.float32(0)
X, Y = normal(3, 4), normal(5, 4)
BOXES = normal(2, 20, 4)
TIES = [[1, 3, 3, -2, 7, 3], [0, 0, 5, 5, -1, 2]]


def _pad(mode):
    text = f'(float[n, 4] x, int64[4] p) => (y) {{ y = Pad<mode = "{mode}">(x, p) }}'
    cropped = [(Y, [-1, 1, 2, -1])] * (mode != "wrap")  # where ONNX Runtime wraps before it crops
    return case(text, (X, [1, 0, 2, 3]), (Y, [0, 0, 0, 0]), *cropped)


def _resize(mode):
    return case(
        f"""(float[1, 2, h, 4] x, float[2] s) => (y) {{
            all = Concat<axis = 0>(ones, s)  y = Resize<mode = "{mode}">(x, , all) }}""",
        (normal(1, 2, 3, 4), [2, 1.5]),
        (normal(1, 2, 5, 4), [0.7, 1.3]),
        ones=np.ones(2, "f4"),
    )


# These stay in one graph.
REWRITTEN = {
    "assignment under a mask": case(
        """(float[n, 4] x) => (y) { m = Greater(x, zero)  at = NonZero(m)  i = Transpose(at)
            g = GatherND(x, i)  u = Log(g)  y = ScatterND(x, i, u) }""",
        (X,),
        (-abs(Y),),
        zero=ZERO,
    ),
    "rows under a mask": case(
        """(float[n, 4] x, bool[n] m) => (y) { at = NonZero(m)  i = Transpose(at)
            g = GatherND(x, i)  s = Softmax(g)  p = MatMul(s, w)  y = ScatterND(x, i, p) }""",
        (X, [1, 0, 1]),
        (Y, [0] * 5),
        w=normal(4, 4),
    ),
    "rows dealt out under a mask": case(
        """(float[n, 4] x, bool[n] m, float[k, 4] v) => (y) { at = NonZero(m)  i = Transpose(at)
            count = Shape<end = 1>(i)  u = Slice(v, zero, count)  y = ScatterND(x, i, u) }""",
        (X, [1, 0, 1], Y),
        (Y, [0, 1, 1, 1, 0], X),
        zero=[0],
    ),
    "rows under a mask that is expanded": case(
        """(float[n, 4] x, bool[n] m) => (y) { at = NonZero(m)  i = Transpose(at)
            g = GatherND(x, i)  t = Tanh(g)  ones = Cast<to = 7>(m)  count = ReduceSum(ones)
            to = Concat<axis = 0>(count, four)  e = Expand(t, to)  flat = Reshape(e, last)
            column = Unsqueeze(m, last)  shape = Shape(x)  wide = Expand(column, shape)
            all = NonZero(wide)  j = Transpose(all)  y = ScatterND(x, j, flat) }""",
        (X, [1, 0, 1]),
        (Y, [0, 0, 0, 0, 1]),
        four=[4],
        last=[-1],
    ),
    "a window at an offset": case(
        """(float[5, 4] x, int64[1] at) => (y) {
            end = Add(at, five)  p = Slice(table, at, end)  y = Add(x, p) }""",
        *((Y, [at]) for at in (3, 27, 31, -9)),
        five=[5],
        table=normal(32, 4),
    ),
}

STAGED = {
    "frames from durations": case(
        """(float[k] x) => (y) { d = Abs(x)  c = Ceil(d)  t = ReduceSum<keepdims = 0>(c)
            n = Cast<to = 7>(t)  r = Range(zero, n, one)  f = Cast<to = 1>(r)  y = Sin(f) }""",
        (normal(4) * 5,),
        (normal(9) * 5,),
        ([0, 0],),
        zero=0,
        one=1,
    ),
    "ranges": case(
        """(int64 a, int64 b, int64 c, float u, float v) => (y, z) {
            y = Range(a, b, c)  z = Range(u, v, step) }""",
        (2, 11, 3, 0.5, 2),
        (5, -4, -2, 1, 0),
        (-(10**9), 4 * 10**9, 10**9, 0, 1),
        step=np.float32(0.25),
    ),
    "float-range": case(
        "(float limit, float step) => (y) { y = Range(zero, limit, step) }",
        *((limit, 0.1) for limit in (0.3, 0.5, 0.6, 0.7, -1)),
        (-2, -0.5),
        zero=np.float32(0),
    ),
    "nonzero": case(
        "(float[n, 4] x) => (y) { r = Relu(x)  y = NonZero(r) }", (X,), (Y,), (-abs(X),)
    ),
    "a masked sum is no assignment": case(
        """(float[n, 4] x) => (y) { m = Greater(x, zero)  at = NonZero(m)  i = Transpose(at)
            g = GatherND(x, i)  u = CumSum(g, axis)  y = ScatterND(x, i, u) }""",
        (X,),
        (-abs(Y),),
        zero=ZERO,
        axis=0,
    ),
    "compress": case(
        "(float[n, 4] x, bool[n] m) => (y, z) { y = Compress<axis = 0>(x, m)  z = Compress(x, m) }",
        (X, [1, 0, 1]),
        (Y, [0] * 5),
    ),
    "unique": case(
        """(int64[2, n] x) => (y, first, inverse, counts, z, place) {
            y, first, inverse, counts = Unique<sorted = 0>(x)  z, place = Unique<axis = 1>(x) }""",
        (TIES,),
        ([[2, 1, 2], [4, 4, 4]],),
    ),
    "top k": case(
        """(float[2, n] x, int64[1] k) => (y, i, z, j) {
            y, i = TopK(x, k)  z, j = TopK<largest = 0>(x, k) }""",
        (TIES, [4]),
        (normal(2, 8), [1]),
    ),
    "slice": case(
        """(float[n, 4] x, int64[1] a, int64[1] b, int64[1] axis, int64[1] step) => (y) {
            y = Slice(x, a, b, axis, step) }""",
        (Y, [1], [2**62], [0], [2]),
        (Y, [-1], [-(2**62)], [-1], [-1]),
        (X, [2], [1], [1], [1]),
    ),
    "a window that the end may cut": case(
        "(int64[1] at) => (y) { end = Add(at, five)  y = Slice(table, at, end) }",
        *(([at],) for at in (3, 30, 40)),
        five=[5],
        table=normal(32, 4),
    ),
    **{f"pad {mode}": _pad(mode) for mode in ("constant", "edge", "reflect", "wrap")},
    "reshape": case(
        "(float[n, 4] x, int64[3] to) => (y) { y = Reshape(x, to) }",
        (X, [2, -1, 3]),
        (Y, [0, 2, 2]),
    ),
    "expand": case(
        "(float[n, 1] x, int64[3] to) => (y) { y = Expand(x, to) }",
        (normal(3, 1), [2, 1, 4]),
        (normal(1, 1), [1, 5, 2]),
    ),
    "tile, split and fill": case(
        """(float[n, 4] x, int64[2] parts) => (t, a, b, f) { t = Tile(x, parts)
            a, b = Split<axis = 1>(x, parts)  f = ConstantOfShape(parts) }""",
        (X, [1, 3]),
        (Y, [4, 0]),
    ),
    "one hot": case(
        "(int64[n] i, int64 depth) => (y) { y = OneHot(i, depth, values) }",
        ([0, 2, -1], 4),
        ([1], 2),
        values=np.float32([0, 5]),
    ),
    **{f"resize {mode} by scales": _resize(mode) for mode in ("nearest", "linear")},
    "resize to sizes": case(
        """(float[1, 2, 3, 4] x, int64[2] to) => (y) {
            all = Concat<axis = 0>(kept, to)  y = Resize<mode = "linear">(x, , , all) }""",
        (normal(1, 2, 3, 4), [5, 6]),
        (normal(1, 2, 3, 4), [2, 9]),
        kept=[1, 2],
    ),
    "an axis": case(
        """(float[n, 4] x, int64[1] axis) => (y, z) { y = ReduceSum<keepdims = 0>(x, axis)
            most = ReduceMax(x, axis)  z = Sub(x, most) }""",
        (X, [0]),
        (Y, [-1]),
    ),
    "suppressed boxes": case(
        """(float[2, 20, 4] boxes, float[2, 3, 20] x) => (kept, centered, y) { s = Sigmoid(x)
            kept = NonMaxSuppression(boxes, s, most, overlap, least)  sized = Abs(boxes)
            centered = NonMaxSuppression<center_point_box = 1>(sized, s, most, overlap)
            i = Gather<axis = 1>(kept, two)  y = Gather<axis = 1>(boxes, i) }""",
        (BOXES, normal(2, 3, 20)),
        (BOXES, normal(2, 3, 20) - 9),
        most=[6],
        overlap=np.float32([0.1]),
        least=np.float32([0.4]),
        two=2,
    ),
    "many small boxes": case(
        """(float[1, count, 2] at, float[1, 1, count] s) => (kept) { sides = Sigmoid(at)
            boxes = Concat<axis = 2>(at, sides)
            kept = NonMaxSuppression<center_point_box = 1>(boxes, s, most, overlap) }""",
        (3 * normal(1, 500, 2), normal(1, 1, 500)),
        (np.zeros((1, 3, 2)), normal(1, 1, 3)),
        most=[1000],
        overlap=np.float32([0.05]),
    ),
    "branches": case(
        """(float[n, 4] x, bool c) => (y, same) { h = MatMul(x, w)  y, same = If(c) <
            then_branch = t () => (a, b) { a = Concat<axis = 0>(h, x)  b = MatMul(h, w) },
            else_branch = e () => (u, v) { r = Relu(h)  at = NonZero(r)  f = Cast<to = 1>(at)
                                           u = Transpose(f)  v = Identity(x) }> }""",
        (X, True),
        (Y, False),
        w=normal(4, 4),
    ),
    "a loop that ends on data": case(
        """(float[n] x) => (y, all) { y, all = Loop("", yes, x) <
            body = b (int64 i, bool c, float[n] a) => (more, next, seen) { next = Add(a, a)
                top = ReduceL1<keepdims = 0>(next)  more = Less(top, limit)  seen = Neg(a) }> }""",
        ([3, 1],),
        ([500, 2, 7],),
        yes=True,
        limit=np.float32(900),
    ),
    "a loop that grows": case(
        """(float[n, 4] x, int64 trips) => (y) { y = Loop(trips, "", start) <
            body = b (int64 i, bool c, float[m, 4] a) => (more, next) { more = Identity(c)
                f = Cast<to = 1>(i)  row = Mul(x, f)  next = Concat<axis = 0>(a, row) }> }""",
        (X, 3),
        (Y, 0),
        start=normal(10, 4),
    ),
    "a branch in a loop": case(
        """(float[n] x, int64 trips) => (y, same, table) { same = Identity(x)  table = Identity(w)
            y = Loop(trips, "", x) <body = b (int64 i, bool c, float[m] a) => (c, r) {
                s = ReduceSum<keepdims = 0>(a)  p = Greater(s, zero)  r = If(p) <
                    then_branch = t () => (u) { m = Greater(a, zero)  u = Compress(a, m) },
                    else_branch = e () => (v) { k = Neg(a)  v = Concat<axis = 0>(k, x) }> }> }""",
        ([1, -4, 2], 3),
        ([-1], 2),
        zero=ZERO,
        w=normal(40),
    ),
    "a choice that may be empty": case(
        """(float[n] x) => (sum, last) { m = Greater(x, zero)  v = Compress(x, m)
            sum = ReduceSum(v)  last = Slice(v, back, far) }""",
        ([1, 2, -1],),
        ([-1, -1],),
        zero=ZERO,
        back=[-1],
        far=[99],
    ),
    "a scan over any length": case(
        """(float[4] start, float[4, n] x) => (last, all) { last, all = Scan<num_scan_inputs = 1,
            scan_input_axes = [1], scan_input_directions = [1], scan_output_axes = [1],
            body = b (float[4] s, float[4] e) => (t, u) { t = Sub(e, s)
                u = Abs(t) }>(start, x) }""",
        (X[0], X.T),
        (X[0], Y.T),
    ),
}
