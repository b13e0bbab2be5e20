"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import doc_pages
from support.decoder import tiny_decoder
from support.models import parse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ENCODER = """(int64[batch_size, sequence_length] input_ids,
    int64[batch_size, sequence_length] attention_mask) => (y) {
    kept = Mul(input_ids, attention_mask) y = Gather(words, kept) }"""
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_examples_run(page, tmp_path):
    tiny_model = runpy.run_path(ROOT / "examples/tiny_model.py")["tiny_model"]
    onnx.save(tiny_model(), tmp_path / "model.onnx")
    onnx.save(tiny_decoder(1), tmp_path / "decoder.onnx")
    words = np.random.default_rng(0).standard_normal((100, 64), np.float32)
    onnx.save(parse(ENCODER, words=words), tmp_path / "encoder.onnx")
    # In a process of its own, since examples register extensions.
    command = [sys.executable, doc_pages.__file__, page]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]


@each_page
def test_links_lead_somewhere(page):
    prose = doc_pages.BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub("`[^`]*`", "", prose))
    assert [x for x in targets if not (page.parent / x).exists()] == []


@pytest.mark.parametrize("script", ["operator_table.py", "ops_reference.py"])
def test_the_generated_page_is_current(script):
    generator = runpy.run_path(str(ROOT / "docs" / script))
    written = generator["PAGE"].read_text(encoding="utf-8")
    assert written == generator["page"](), f"run docs/{script}"
