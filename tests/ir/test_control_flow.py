import numpy as np
import pytest

import webnn_graph
from support.models import assert_close, assert_converts, parse, random_inputs, reference

SIZES = [{"n": 2}, {"n": 5}]
NESTED = """(float[n, 3] x, bool c) => (y) {
    y = If<then_branch = outer () => (a) <float[3] w = {1, 2, 3}, int64 three = {3}> {
               width = Shape<start = 1>(x)  is_three = Equal(width, three)
               a = If<then_branch = inner () => (b) { b = Mul(x, w) },
                      else_branch = never () => (d) { d = NonZero(x) }>(is_three) },
           else_branch = other () => (e) { e = Concat<axis = 1>(x, x) }>(c) }"""


@pytest.mark.parametrize("condition", [True, False])
def test_a_known_if_is_inlined(condition):
    model = parse(NESTED.replace("NonZero", "Relu"))
    inputs = random_inputs(model, n=4) | {"c": np.array(condition)}
    graph = webnn_graph.convert(parse(NESTED), dynamic=True, bind_inputs={"c": condition})
    assert len(graph) == 1
    assert_close(webnn_graph.run(graph, inputs), reference(model, inputs))


def test_an_open_if_names_the_input_to_bind():
    with pytest.raises(webnn_graph.Error, match="--bind-input c=VALUE"):
        webnn_graph.convert(parse(NESTED))


@pytest.mark.parametrize("condition", [True, False])
def test_branches_of_one_shape_become_where(condition):
    model = parse("""(float[n, 3] x, bool[1] c) => (y) {
        y = If<then_branch = t () => (a) { a = Relu(x) },
               else_branch = e () => (b) { b = Neg(x) }>(c) }""")
    inputs = random_inputs(model, n=4) | {"c": np.array([condition])}
    graph = webnn_graph.convert(model, dynamic=True)
    assert "webnn.where" in [node.op for node in graph]
    assert_close(webnn_graph.run(graph, inputs), reference(model, inputs))


@pytest.mark.parametrize(("condition", "length"), [(True, 3), (False, 7)])
def test_a_table_in_one_branch_does_not_bound_the_other(condition, length):
    text = """(float[n] x, bool c) => (y) { y = If<
        then_branch = t () => (a) { s = Size(x)  i = Range(zero, s, one)  a = Gather(table, i) },
        else_branch = e () => (b) { b = Neg(x) }>(c) }"""
    model = parse(text, zero=0, one=1, table=np.float32([5, 6, 7, 8]))
    inputs = random_inputs(model, n=length) | {"c": np.array(condition)}
    graph = webnn_graph.convert(model, dynamic=True)
    assert_close(webnn_graph.run(graph, inputs), reference(model, inputs))


def test_an_if_on_a_dynamic_size_names_it():
    model = parse("""(float[n, 3] x) => (y) <int64[1] one = {1}, int64[1] zero = {0}> {
        rows = Shape<end = 1>(x)  single = Equal(rows, one)
        y = If<then_branch = t () => (a) { a = Squeeze(x, zero) },
               else_branch = e () => (b) { b = Neg(x) }>(single) }""")
    with pytest.raises(webnn_graph.Error, match="--override-dim n=N"):
        webnn_graph.convert(model, dynamic=True)


LOOP = """(float[n, 3] x{inputs}) => (last, all) <{constants} bool go = {{1}},
        int64 stop = {{2}}> {{
    last, all = Loop<body = step (int64 i, bool c, float[n, 3] s) => (bool more, next, seen) {{
        f = Cast<to = 1>(i)  t = Mul(s, x)  next = Add(t, f)  seen = Neg(next)
        more = Less(i, stop) }}>(trips, go, x) }}"""


@pytest.mark.parametrize("trips", [1, 2, 9])
def test_a_loop_is_unrolled_until_its_count_or_condition(trips, tmp_path):
    model = parse(LOOP.format(inputs="", constants=f"int64 trips = {{{trips}}},"))
    assert_converts(model, tmp_path, SIZES)


def test_a_loop_over_data_names_the_input_to_bind():
    with pytest.raises(webnn_graph.Error, match="--bind-input trips=VALUE"):
        webnn_graph.convert(parse(LOOP.format(inputs=", int64 trips", constants="")))


def test_an_endless_loop_is_refused(monkeypatch):
    monkeypatch.setattr("webnn_graph.ir.onnx.application.MAX_UNROLLED_NODES", 500)
    model = parse("""(float[2] x) => (y) <bool go = {1}> {
        y = Loop<body = step (int64 i, bool c, float[2] s) => (c, t) {
        t = Neg(s) }>("", go, x) }""")
    with pytest.raises(webnn_graph.Error, match="unrolls to more than 500 nodes"):
        webnn_graph.convert(model)


def test_scan_directions_and_axes(tmp_path):
    model = parse("""(float[n] start, float[n, 4] x) => (last, all) {
        last, all = Scan<num_scan_inputs = 1, scan_input_axes = [-1], scan_input_directions = [1],
                         scan_output_axes = [1], scan_output_directions = [1],
            body = step (float[n] s, float[n] e) => (t, u) { t = Sub(e, s)
        u = Abs(t) }>(start, x) }""")
    assert_converts(model, tmp_path, SIZES)


def test_sequences_leave_no_trace(tmp_path):
    model = parse("""(float[n, 5] x) => (y, z) <int64 two = {2}, int64 last = {-1}> {
        parts = SplitToSequence<axis = 1>(x, two)  y = SequenceAt(parts, last)
        fewer = SequenceErase(parts)  more = SequenceInsert(fewer, x, last)
        z = ConcatFromSequence<axis = 1>(more) }""")
    assert_converts(model, tmp_path, SIZES)


def test_local_functions_take_attributes_and_nest(tmp_path):
    header = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
    model = parse(f"""(float[n, 3] x) => (y) {{ t = local.Twice<slope = 0.5>(x)
        y = local.Leak(t) }}
        {header} Leak <slope: float = 0.1> (a) => (b) {{ b = LeakyRelu<alpha: float = @slope>(a) }}
        {header} Twice <slope> (a) => (b) {{
            t = local.Leak<slope: float = @slope>(a)
        b = local.Leak<slope: float = @slope>(t) }}""")
    assert_converts(model, tmp_path, SIZES)


def test_outputs_cut_off_a_tail():
    model = parse("(float[2, 3] x) => (y) { scores = Sigmoid(x)  y = NonZero(scores) }")
    with pytest.raises(webnn_graph.Error, match="--outputs scores"):
        webnn_graph.convert(model)
    assert list(webnn_graph.convert(model, outputs=["scores"]).outputs) == ["scores"]
    with pytest.raises(webnn_graph.Error, match="Did you mean 'scores'"):
        webnn_graph.convert(model, outputs=["score"])
