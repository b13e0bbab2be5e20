"""ONNX's node tests: each is right, or is refused for the reason in node_refusals.yaml."""

from pathlib import Path

import pytest
import yaml

import webnn_graph
from support.node_cases import all_tests, as_published, cases

LISTED = yaml.safe_load(Path(__file__).with_name("node_refusals.yaml").read_text())
REFUSALS = {name: reason for reason, names in LISTED.items() for name in names}


@pytest.mark.filterwarnings("ignore:WebNN has no")
@pytest.mark.parametrize("case", cases(), ids=lambda case: case.name)
def test_node_case(case, tmp_path):
    path = tmp_path / "m.webnn"
    if case.name in REFUSALS:
        with pytest.raises(webnn_graph.Error, match=REFUSALS[case.name]):
            webnn_graph.convert(case.model, path, target="webnn")
        return
    webnn_graph.convert(case.model, path, target="webnn")
    for backend in "onnxruntime", "numpy":
        outputs = webnn_graph.run(path, case.inputs, backend)
        case.check(outputs)
        assert [x.dtype for x in outputs.values()] == [x.dtype for x in case.outputs.values()]


# Each of these tests has sizes or a number of results that only its inputs tell.
ON_DATA = "compress nonmaxsuppression nonzero unique top_k slice reshape onehot loop11 constant_pad"


@pytest.mark.parametrize("name", ON_DATA.split())
def test_as_published(name):
    tests = [x for x in all_tests() if x.name.startswith(f"test_{name}") and "bfloat" not in x.name]
    assert tests
    for case in map(as_published, tests):
        graph = webnn_graph.convert(case.model, dynamic=True, stages=True)
        case.check(webnn_graph.run(graph, case.inputs, "numpy"))


@pytest.mark.filterwarnings("ignore:WebNN has no")
def test_a_function_body_that_is_made_for_float64():
    (case,) = (as_published(x) for x in all_tests() if x.name == "test_flexattention_double")
    case.check(webnn_graph.run(webnn_graph.convert(case.model), case.inputs))


def test_at_least_95_percent_convert():
    assert len(REFUSALS) <= 0.05 * len(cases())
