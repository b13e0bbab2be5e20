"""Programs give what ONNX Runtime gives: in memory, printed, and in graph files."""

import numpy as np
import pytest

import webnn_graph
from support.models import assert_close, parse, reference
from support.staged import REWRITTEN, STAGED
from webnn_graph.extend import ops, parse_ir, print_graph
from webnn_graph.ir.onnx.rules import RULES
from webnn_graph.passes.base import Context
from webnn_graph.passes.split_stages import SplitStages
from webnn_graph.runtime import MLContext
from webnn_graph.testing import assert_transforms


def assert_right(graph, case, backend="onnxruntime"):
    for inputs in case.runs:
        assert_close(webnn_graph.run(graph, inputs, backend), reference(case.model, inputs))


@pytest.mark.parametrize("name", REWRITTEN)
def test_one_graph_serves(name, tmp_path):
    path = tmp_path / "m.webnn"
    webnn_graph.convert(REWRITTEN[name].model, path, dynamic=True, target="webnn")
    assert_right(webnn_graph.load(path), REWRITTEN[name])


@pytest.mark.parametrize("name", STAGED)
def test_a_program_is_right_in_every_form(name, tmp_path):
    case, path = STAGED[name], tmp_path / "m.webnn"
    options = {"dynamic": True, "stages": True, "target": "webnn", "verify_each": True}
    graph = webnn_graph.convert(case.model, path, **options)
    assert graph.is_program
    text = print_graph(graph)
    assert print_graph(parse_ir(text)) == text
    assert_right(parse_ir(text), case, "numpy")
    assert_right(webnn_graph.load(path), case)


def converted(model, *output, **options):
    return webnn_graph.convert(model, *output, dynamic=True, stages=True, **options)


def steps_of(graph):
    return [node.op.removeprefix("host.") for node in graph]


def test_independent_steps_share_their_stages_and_work_waits_until_it_is_needed():
    model = parse("""(float[n] x) => (y) { a = Relu(x)  late = Exp(x)  i = NonZero(a)
        b = Neg(x)  c = Relu(b)  j = NonZero(c)  both = Concat<axis = 1>(i, j)
        y = Gather(late, both) }""")
    graph = converted(model)
    assert steps_of(graph) == ["stage", "nonZero", "nonZero", "stage"]
    assert [node.op for node in graph.parts()[2] if node.op == "webnn.exp"]


def test_compressed_weights_are_expanded_in_each_stage_that_reads_them():
    model = parse(
        """(float[n, 8] x) => (y) { w = DequantizeLinear(q, scale)  h = MatMul(x, w)  r = Relu(h)
            sums = ReduceSum<keepdims = 0>(r, one)  keep = Cast<to = 9>(sums)
            rows = Compress<axis = 0>(h, keep)  y = MatMul(rows, w) }""",
        q=np.ones((8, 8), np.int8),
        scale=np.float32(0.5),
        one=[1],
    )
    for stage in converted(model).parts()[1:]:
        assert "webnn.dequantizeLinear" in [node.op for node in stage]


@pytest.mark.parametrize(("stages", "is_unrolled"), [(True, False), (False, True)])
def test_a_long_loop_is_left_to_the_host_where_there_is_one(stages, is_unrolled):
    model = parse(
        """(float[2] x) => (y, all) { y, all = Loop(trips, "", x) <
            body = b (int64 i, bool c, float[2] a) => (more, next, seen) { more = Identity(c)
                f = Cast<to = 1>(i)  s = Sin(a)  next = Add(s, f)  seen = Neg(a) }> }""",
        trips=np.int64(450),
    )
    graph = webnn_graph.convert(model, stages=stages)
    assert (len(list(graph.walk())) > 450) == is_unrolled
    assert graph.outputs["all"].shape == (450, 2)
    inputs = {"x": np.float32([1, 2])}
    assert_close(webnn_graph.run(graph, inputs, "numpy"), reference(model, inputs), 1e-2)


def test_a_size_beyond_its_bound_names_the_option_that_raises_it():
    model, (inputs, *_) = STAGED["frames from durations"]
    with pytest.raises(webnn_graph.Error, match=r"at most 3.*--max-dim data_length=\d+"):
        webnn_graph.run(converted(model, max_dims={"data_length": 3}), inputs)


def test_a_broken_assumption_stops_the_run():
    model = parse(
        "(float[n] x, float[n] z) => (y) { a = NonZero(x)  b = NonZero(z)  y = Add(a, b) }"
    )
    with pytest.raises(webnn_graph.Error, match=r"the graph needs .*data_count"):
        webnn_graph.run(converted(model), {"x": [1.0, 1, 1], "z": [1.0, 1, 0]})


def test_padded_stages_are_static_files(tmp_path):
    case = STAGED["frames from durations"]
    converted(case.model, tmp_path / "m.json", pad_dims={"k": 12, "data_length": 64})
    assert_right(tmp_path / "m.json", case)
    for number in 1, 2:
        assert not webnn_graph.load(tmp_path / f"m.stage{number}.json").dimensions


def test_a_program_replaces_its_own_files(tmp_path):
    for name in "branches", "a window that the end may cut":
        converted(STAGED[name].model, tmp_path / "m.webnn", target="webnn")
        assert_right(tmp_path / "m.webnn", STAGED[name])


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"version": 1', '"version": 2', "only version 1"),
        ('    "m.stage1.webnn"', '"../m.stage1.webnn"', "must lie beside"),
        ("graph 'm.stage1.webnn'", "graph 'other.webnn'", "is not listed"),
        ("host.nonZero", "host.nonZeros", "Did you mean"),
    ],
)
def test_a_damaged_program_file_is_refused(old, new, complaint, tmp_path):
    path = tmp_path / "m.webnn"
    converted(STAGED["nonzero"].model, path, target="webnn")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(webnn_graph.Error, match=complaint):
        webnn_graph.load(path)


def test_one_graph_is_refused_with_every_step(tmp_path):
    model = parse(
        """(int64[1, n] text, float[n] x) => (y) { [noise] e = RandomNormalLike(x)  s = Add(x, e)
            [where] at = NonZero(s)  all = Add(at, text)  most = ReduceMax<keepdims = 0>(all)
            [frames] y = Range(zero, most, one) }""",
        zero=0,
        one=1,
    )
    with pytest.raises(webnn_graph.Error, match="--stages") as refusal:
        webnn_graph.convert(model, tmp_path / "m.webnn", dynamic=True)
    assert [x.nodes[0].origin[0] for x in refusal.value.blockers] == ["noise", "where", "frames"]
    assert "bind" not in str(refusal.value)
    with pytest.raises(webnn_graph.Error, match="ONNX file cannot hold"):
        converted(model, tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_an_output_whose_shape_depends_on_data_cannot_be_allocated():
    built = MLContext().build(converted(STAGED["nonzero"].model))
    with pytest.raises(webnn_graph.Error, match="depends on data"):
        built.output_shapes({"x": (3, 4)})


@pytest.mark.parametrize("name", ["frames from durations", "a loop that grows"])
def test_verify_checks_a_program(name, tmp_path):
    verdict = webnn_graph.verify(STAGED[name].model, tmp_path / "m.js", dynamic=True)
    assert sum(bool(x.comparisons) for x in verdict.checks) > 2


def test_verify_finds_a_fault_in_a_stage(monkeypatch):
    monkeypatch.setitem(RULES._loaded(), "onnx.Sin", ops.cos)
    with pytest.raises(webnn_graph.Error, match=r"First wrong node: onnx\.Sin"):
        webnn_graph.verify(STAGED["frames from durations"].model, dynamic=True, stages=True)


def test_the_passes_as_ir():
    before = """
        dim count 0..4
        input %x: float32[4]
        %m = webnn.relu(%x)
        %rows = host.nonZero(%m, defines=[count])
        %chosen = webnn.gatherND(%x, %rows)
        %new = webnn.exp(%chosen)
        %y = webnn.scatterND(%x, %rows, %new)
        output %y
    """
    masked = """
        input %x: float32[4]
        %m = webnn.relu(%x)
        %zero = float32[] {0.0}
        %is = webnn.notEqual(%m, %zero)
        %all = webnn.exp(%x)
        %y = webnn.where(%is, %all, %x)
        output %y
    """
    assert_transforms("rewrite-masks", before, masked)
    graph = parse_ir(before)
    SplitStages().run(graph, Context())
    assert [[node.op.partition(".")[2] for node in part] for part in graph.parts()] == [
        ["stage", "nonZero", "stage"],
        ["relu"],
        ["gatherND", "exp", "scatterND"],
    ]


def test_an_operator_without_a_rule_is_listed_with_the_steps_after_it():
    model = parse("(float[3] x) => (y) { a = local.Shuffle(x)  y = NonZero(a) }")
    with pytest.raises(webnn_graph.Error) as refusal:
        webnn_graph.convert(model)
    assert [x.cause for x in refusal.value.blockers] == [
        "there is no rule yet for it.",
        "it needs a host step.",
    ]


@pytest.mark.parametrize(("k", "step"), [(5, "onnx.TopK"), (200, "host.topIndices")])
def test_a_graph_is_lowered_early_only_for_a_host_step(k, step):
    model = parse("(float[300] x) => (y, i) { y, i = TopK(x, k) }", k=[k])
    passes = ["bind-dimensions", "propagate-shapes", "add-host-steps"]
    assert next(iter(converted(model, pipeline={"passes": passes}))).op == step
