"""Dumps, prints, replays and `opt`."""

import re
import sys
from pathlib import Path

import onnx
import pytest

import webnn_graph
from webnn_graph.ir.formats.printer import print_graph
from webnn_graph.pipelines.configuration.loading import load_pipeline
from webnn_graph.pipelines.debugging.diffs import changed_lines

STATIC = "convert-onnx --input model.onnx --override-dim sequence_length=4"
DYNAMIC = "convert-onnx --input model.onnx --experimental-dynamic-inputs --max-dim batch_size=3"
FAULTY = """
    from webnn_graph.extend import Error, Pass, register_pass

    @register_pass("faulty")
    class Faulty(Pass):
        fault: str

        def run(self, graph, context):
            node = next(x for x in graph if x.op == "webnn.gelu")
            node.erase()
            if self.fault == "crash":
                {}[context.target.name]
            if self.fault == "refuse":
                raise Error("not today")
"""


@pytest.mark.parametrize("command", [STATIC, DYNAMIC])
def test_every_dump_prints_the_same_and_finishes_the_same(cli, command):
    cli(f"{command} --output plain/m.webnn")
    cli(f"{command} --output watched/m.webnn --dump-ir dumps --debug --print-diff")
    expected = Path("plain/m.webnn").read_text()
    assert Path("watched/m.webnn").read_text() == expected
    dumps = sorted(Path("dumps").glob("*.ir"))
    names = ["import", *(step.name for step in load_pipeline("default").steps)]
    assert [x.name for x in dumps] == [f"{i:02}-{name}.ir" for i, name in enumerate(names)]
    for dump in dumps:
        assert cli(f"opt {dump}").out == dump.read_text()
        sizes = command.partition("model.onnx")[2] if dump == dumps[0] else ""
        cli(f"opt {dump} --output resumed/m.webnn {sizes}")
        assert Path("resumed/m.webnn").read_text() == expected
        assert Path("resumed/m.weights").read_bytes() == Path("plain/m.weights").read_bytes()


def test_weights_in_memory_are_spilled_once():
    model = onnx.load("model.onnx")
    for _ in range(2):
        graph = webnn_graph.convert(model, dynamic=True, dump_ir="dumps")
    large = [x.content.nbytes for x in graph.constants if x.content.count > 32]
    assert Path("dumps/ir-constants.bin").stat().st_size == sum(large)
    last = webnn_graph.load(max(Path("dumps").glob("*.ir")))
    for read, held in zip(last.constants, graph.constants, strict=True):
        assert (read.content.array() == held.content.array()).all()


def test_ir_output_holds_its_weights_in_a_side_file_or_inline():
    graph = webnn_graph.convert(onnx.load("model.onnx"), "a.ir", dynamic=True)
    assert "a.ir.weights" in Path("a.ir").read_text()
    webnn_graph.convert(onnx.load("model.onnx"), "b.ir", dynamic=True, inline_weights=True)
    assert Path("b.ir").read_text() == print_graph(graph)


def test_dumps_replace_an_earlier_run_but_no_input_or_other_file(cli, write):
    write("dumps/notes.ir", "mine")
    cli(f"{STATIC} --optimize --dump-ir dumps")
    cli("opt model.onnx --passes bind-dimensions --dump-ir dumps")
    names = sorted(x.name for x in Path("dumps").iterdir())
    assert names == ["00-import.ir", "01-bind-dimensions.ir", "notes.ir"]
    assert "an input" in cli("opt dumps/00-import.ir --dump-ir dumps", status=1).err


def test_a_bound_dump_refuses_other_sizes(cli):
    cli(f"{DYNAMIC} --output m.ir")
    assert "already bound" in cli("opt m.ir --optimize --override-dim batch_size=2", status=1).err


def test_prints_follow_the_chosen_passes(cli):
    def headings(flags):
        return re.findall("^# After (.*)", cli(f"{STATIC} {flags}").err, re.MULTILINE)

    assert headings("--print-after import,lower") == ["import", "lower"]
    assert "check-static" in headings("--print-after all")
    changed = headings("--print-changed")
    assert "lower" in changed
    assert "check-static" not in changed
    assert headings("--print-diff") == changed[1:]
    assert "Did you mean 'lower'" in cli(f"{STATIC} --print-after lowr", status=1).err


def test_a_diff_is_coloured_on_a_terminal_unless_no_color_is_set(cli, monkeypatch):
    line = f"{STATIC} --print-diff --print-after lower"
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert re.search(r"^-.*onnx.Gelu.*^\+.*webnn.gelu", cli(line).err, re.MULTILINE | re.DOTALL)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[32m+" in cli(line).err
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[32m" not in cli(line).err


@pytest.mark.parametrize(
    ("old", "new"), [("abc", "cab"), ("aab", "aba"), ("abc", ""), ("a", "bac")]
)
def test_a_diff_accounts_for_both_sides(old, new):
    lines = list(changed_lines(old, new))
    assert "".join(x[1] for x in lines if x[0] != "+") == old
    assert "".join(x[1] for x in lines if x[0] != "-") == new


def test_timings_progress_and_the_page_name_each_pass(cli, monkeypatch):
    table = cli(f"{STATIC} --time-passes --dump-html steps.html").err
    assert re.search(r"^fold-constants +[\d.]+ +\d+ +-\d+$", table, re.MULTILINE)
    assert '"label":"fold-constants"' in Path("steps.html").read_text(encoding="utf-8")
    assert "\r" not in table
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert re.search(r"\r\[\d+/\d+\] lower", cli(STATIC).err)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crash", r"faulty crashed: KeyError: 'rustnn' \(.*faulty.py:11\)"),
        ("break", r"faulty broke the IR: .*used before it is defined"),
    ],
)
def test_a_failing_pass_is_named_and_replays(cli, write, fault, message):
    write("faulty.py", FAULTY)
    insertion = f"{{after: lower, passes: [faulty: {{fault: {fault}}}]}}"
    write("p.yaml", f"{{extends: default, plugins: [faulty.py], insert: [{insertion}]}}")
    report = cli(f"{DYNAMIC} --pipeline p.yaml --dump-ir dumps", status=1).err
    assert re.search(message, report)
    assert not Path("model.webnn").exists()
    [before] = Path().glob("webnn-graph-replay-*/before.ir")
    assert before.read_text() == next(Path("dumps").glob("*-lower.ir")).read_text()
    with pytest.raises(webnn_graph.Error, match=message):
        cli(report.rpartition("  webnn-graph ")[2])


def test_a_refusal_names_the_pass_and_leaves_no_replay(cli, write):
    cli(f"{STATIC} --output m.ir")
    line = f"opt m.ir --plugin {write('faulty.py', FAULTY)} --passes 'faulty: {{fault: refuse}}'"
    assert cli(line, status=1).err == "error: m.ir: The pass faulty stopped: not today\n"
    assert not list(Path().glob("webnn-graph-replay-*"))
    assert "needs its option 'fault'" in cli(line.replace(": {fault: refuse}", ""), status=1).err


@pytest.mark.parametrize(("times", "rounds"), [(2, 2), (9, 4)])
def test_repeat_ends_at_its_bound_or_when_nothing_changes(cli, write, times, rounds):
    plugin = """
        from webnn_graph.extend import Pass, register_pass

        @register_pass("drop-one")
        class DropOne(Pass):
            def run(self, graph, context):
                for node in list(graph)[:1]:
                    node.replace_with(node.operands)
    """
    ir = "input %x: float32[1] %0 = webnn.abs(%x) %1 = webnn.abs(%0) %y = webnn.abs(%1) output %y"
    passes = f"'repeat: {{times: {times}, passes: [drop-one]}}'"
    files = f"{write('a.ir', ir)} --plugin {write('a.py', plugin)}"
    assert cli(f"opt {files} --passes {passes} --time-passes").err.count("drop-one") == rounds
