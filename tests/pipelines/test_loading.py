"""Pipeline files: edits, settings, checks and the schema."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

import webnn_graph
from webnn_graph.passes.base import PASSES
from webnn_graph.pipelines.configuration.loading import KEYS, STOCK, load_pipeline
from webnn_graph.pipelines.configuration.schema import pipeline_schema
from webnn_graph.pipelines.targets import load_target

BASE = """
    passes:
      - bind-dimensions
      - eliminate-dead-code
      - propagate-shapes
      - fold-constants: {max_bytes: 8}
      - eliminate-dead-code: {inputs: false}
"""
EDITED = """
    extends: base.yaml
    passes: [check-static]
    insert:
      - {before: bind-dimensions, passes: [select-outputs]}
      - {after: eliminate-dead-code@2, passes: [{repeat: {times: 2, passes: [fold-constants]}}]}
    configure:
      fold-constants: {max_bytes: 16}
    remove: [eliminate-dead-code@1]
    dims: {batch_size: 2}
"""
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
SCHEMA = json.loads((STOCK.folder / "pipeline.schema.json").read_text())


def test_edits_resolve_and_print_as_a_pipeline_that_loads_back(write, cli):
    write("sub/base.yaml", BASE)
    resolved = cli(f"pipelines {write('sub/edited.yaml', EDITED)}").out
    assert yaml.safe_load(resolved) == {
        "dims": {"batch_size": 2},
        "passes": [
            "select-outputs",
            "bind-dimensions",
            "propagate-shapes",
            {"fold-constants": {"max_bytes": 16}},
            {"eliminate-dead-code": {"inputs": False}},
            {"repeat": {"times": 2, "passes": [{"fold-constants": {"max_bytes": 16}}]}},
            "check-static",
        ],
    }
    assert cli(f"pipelines {write('resolved.yaml', resolved)}").out == resolved


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("passes:\n- bind-dimensions\n- lowr", r"p.yaml:3: Unknown pass 'lowr'.*'lower'"),
        ("extends: default\npases: []", r"p.yaml:2: .*'pases'.*'passes'"),
        ("extends: defualt", r"p.yaml:1: Unknown pipeline.*'default'"),
        ("passes:\n- fold-constants:\n    max_byte: 1", r"p.yaml:3: .*'max_bytes'"),
        ("passes:\n- fold-constants:\n    max_bytes: 1k", r"p.yaml:3: .*takes int, not '1k'"),
        ("passes:\n- fold-constants:\n  max_bytes: 1", r"p.yaml:2: write a pass as"),
        ("passes: lower", r"p.yaml:1: `passes` takes a list"),
        ("extends: default\nremove: [legalise]", r"p.yaml:2: .*'legalize'"),
        ("extends: default\nremove: [lower]", r"requires 'webnn'.*Put lower before it"),
        ("passes:\n- propagate-shapes\n- bind-dimensions", r":2: .*works: bind-dimensions, prop"),
        ("extends: default\ninsert: [{after: eliminate-dead-code, passes: []}]", r":2: .*@1 to"),
        ("extends: default\ninsert: [{passes: [lower]}]", r":2: .*`before` or `after`"),
        ("passes:\n- repeat: {times: 0, passes: []}", r":2: `times` must be from 1"),
        ("passes:\n- repeat: {passes: []}", r":2: `repeat` needs"),
        ("extends: default\ndims:\n  n: -1", r":3: n must be a whole number"),
        ("extends: default\ntarget: chromim", r":2: Unknown target.*'chromium'"),
        ("extends: default\nemit: [a.webn]", r":2: Unknown output suffix.*'.webnn'"),
        ("extends: default\nplugins: [gone.py]", r":2: there is no Python file"),
        ("passes: []\npasses: []", r":2: 'passes' is given twice"),
        ("passes: [\n\tlower", r"p.yaml:\d: not valid YAML"),
        ("passes: [!!python/object/apply:os.getcwd x]", r"not valid YAML"),
        ("", r"needs `passes`"),
        ("extends: p.yaml", r":1: `extends` does not come to an end: p.yaml -> p.yaml"),
        ("passes: &a [*a]", r"aliases expanded"),
        pytest.param(BOMB, r"aliases expanded", id="alias bomb"),
        pytest.param("[" * 100_000, r"32 levels|nesting depth", id="deep nesting"),
    ],
)
def test_mistakes_are_located_before_the_model_is_read(write, text, message):
    with pytest.raises(webnn_graph.Error, match=message):
        webnn_graph.convert("missing.onnx", pipeline=write("p.yaml", text))


def test_a_byte_order_mark_and_crlf_change_nothing(write, cli):
    clean = Path(write("clean.yaml", BASE))
    Path("é x.yaml").write_bytes(b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("pipelines 'é x.yaml'").out == cli("pipelines clean.yaml").out


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "int64[2, sequence_length] 16"),
        ({"dims": {"batch_size": 3}}, "int64[3, sequence_length] 16"),
        ({"max_dims": {"sequence_length": 9}}, "int64[2, sequence_length] 9"),
        ({"max_dims": {"batch_size": 4}}, "int64[batch_size, sequence_length] 4 16"),
        ({"input_shapes": {"input_ids": [5, 6]}}, "int64[5, 6]"),
        ({"dynamic": False, "dims": {"sequence_length": 7}}, "int64[2, 7]"),
    ],
)
def test_options_override_the_file_which_overrides_its_base(write, options, expected):
    write("a.yaml", "{extends: default, dims: {batch_size: 2}, max_dims: {sequence_length: 8}}")
    write("b.yaml", "{extends: a.yaml, dynamic: true, max_dims: {sequence_length: 16}}")
    graph = webnn_graph.convert("model.onnx", pipeline="b.yaml", **options)
    assert (
        " ".join(map(str, [graph.inputs[0].type, *(x.max for x in graph.dimensions)])) == expected
    )


def test_the_file_overrides_the_sidecar(write):
    write("model.dims.json", '{"sequence_length": 6}')
    write("p.yaml", "{extends: default, dims: {sequence_length: 3}}")
    assert webnn_graph.convert("model.onnx", pipeline="p.yaml").inputs[0].shape == (1, 3)


def test_one_file_writes_each_output_as_its_own_conversion_would(write, cli):
    write("p.yaml", "{extends: default, dynamic: true, emit: [.js, .webnn, b/c.json]}")
    cli("convert-onnx --input model.onnx --pipeline p.yaml")
    for name in "model.webnn", "model.js", "c.json":
        cli(f"convert-onnx --input model.onnx --pipeline p.yaml --output {name[-1]}/{name}")
    for piped, alone in [
        ("model.webnn", "n/model.webnn"),
        ("model.weights", "n/model.weights"),
        ("model.js.weights", "s/model.weights"),
        ("b/c.json", "n/c.json"),
    ]:
        assert Path(piped).read_bytes() == Path(alone).read_bytes()
    assert "model.js.weights" in Path("model.js").read_text()


def test_leaving_legalize_out_draws_a_warning(write):
    write("p.yaml", "{extends: default, dims: {sequence_length: 2}, remove: [legalize]}")
    with pytest.warns(UserWarning, match="no legalize pass"):
        webnn_graph.convert("model.onnx", "out.webnn", pipeline="p.yaml")


def test_listings_show_passes_options_and_pipelines(cli):
    assert "option max_bytes: int, default 1048576" in cli("passes").out
    assert cli("passes lower").out.startswith("lower\n")
    assert all(name in cli("pipelines").out for name in STOCK.names)


def test_the_shipped_schema_is_current():
    stock = [x for x in PASSES.values() if x.__module__.startswith("webnn_graph.")]
    remedy = "webnn-graph pipelines --schema > pipelines/pipeline.schema.json"
    assert pipeline_schema(stock) == SCHEMA, remedy
    assert set(SCHEMA["properties"]) == set(KEYS)


def test_the_schema_accepts_pipelines_and_finds_mistakes():
    validator = jsonschema.Draft202012Validator(SCHEMA)
    validator.check_schema(SCHEMA)
    stock = [load_pipeline(name).files[-1].read_text() for name in STOCK.names]
    for text in BASE, EDITED, *stock:
        validator.validate(yaml.safe_load(text))
    for text in "pases: []", "passes: [fold-constants: {max_bytes: x}]", "dims: {n: a}":
        assert not validator.is_valid(yaml.safe_load(text))


@pytest.mark.parametrize("path", sorted(STOCK.folder.rglob("*.yaml")), ids=lambda path: path.stem)
def test_a_stock_file_passes_the_checks_of_a_users_file(path, tmp_path):
    load = load_pipeline if path.parent == STOCK.folder else load_target
    assert load(shutil.copy(path, tmp_path))
