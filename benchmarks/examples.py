"""The examples on their real models, checked against ONNX Runtime. Pages leave screenshots."""

import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import CompiledTokenizer, Tokenizer

from support import browser
from support.visitors import BROWSERS

ROOT = Path(__file__).parents[1]
GENERATE = ROOT / "examples" / "generate_text.py"
SCREENSHOTS = ROOT / "build" / "screenshots"
PATIENCE_MS = 300_000

Check = Callable[[Any, onnxruntime.InferenceSession, CompiledTokenizer], None]


def main(corpus: Path, names: list[str]) -> None:
    if "smollm2" in names:
        model, tokenizer = _files(corpus / "smollm2")
        subprocess.run([sys.executable, GENERATE, model, "--tokenizer", tokenizer], check=True)
    if browser.VARIABLE not in os.environ:
        print(f"The pages are left out: {browser.VARIABLE} is not set.")
        return
    if "minilm" in names:
        _drive("similarity", corpus / "minilm", _check_similarity)
    if "smollm2" in names:
        _drive("generation", corpus / "smollm2", _check_generation)


def _files(folder: Path) -> tuple[Path, Path]:
    return folder / "model.onnx", folder / "tokenizer.json"


def _drive(name: str, folder: Path, check: Check) -> None:
    model, tokenizer = _files(folder)
    with tempfile.TemporaryDirectory() as site:
        script = ROOT / "examples" / "browser" / f"prepare_{name}.py"
        subprocess.run([sys.executable, script, model, tokenizer, site], check=True)
        unpadded = Tokenizer.from_file(tokenizer)
        unpadded.padding = None
        for engine, chromium in BROWSERS.items():
            with chromium().open(Path(site, "index.html")) as page:
                status = _submit(page, f"{name}-{engine}")
                check(page, onnxruntime.InferenceSession(model), unpadded.compile())
                print(f"The {name} page matches ONNX Runtime. {status}")
                page.locator("input").first.fill("word " * 9000)
                assert "too long" in _submit(page, f"{name}-too-long")
                assert not page.inner_text("table, output"), "The earlier result is still shown."
        Path(site, "model.weights").unlink()
        with browser.shared_browser().open(Path(site, "index.html")) as page:
            page.get_by_text("could not be loaded").wait_for()
            page.screenshot(path=SCREENSHOTS / f"{name}-failed.png")


def _submit(page: Any, screenshot: str) -> str:
    page.click("button", timeout=PATIENCE_MS)
    page.wait_for_selector("button:enabled", timeout=PATIENCE_MS)
    page.screenshot(path=SCREENSHOTS / f"{screenshot}.png")
    return page.inner_text("#status")


def _check_similarity(page: Any, session: Any, tokenizer: CompiledTokenizer) -> None:
    def embed(text: str) -> Any:
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, inputs)[0][0].mean(0)
        return mean / np.linalg.norm(mean)

    query, cells = embed(page.input_value("#query")), page.locator("td").all_inner_texts()
    assert cells, page.inner_text("#status")
    expected = [query @ embed(sentence) for sentence in cells[::3]]
    np.testing.assert_allclose(list(map(float, cells[2::3])), expected, atol=1e-3)


def _check_generation(page: Any, session: Any, tokenizer: CompiledTokenizer) -> None:
    question, shown = page.input_value("#question"), page.text_content("output")
    prompt = tokenizer.encode(f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n")
    generate = runpy.run_path(str(GENERATE))["generate_with_onnxruntime"]
    expected = tokenizer.decode(list(generate(session, list(prompt.ids), 100)))
    assert shown and expected.startswith(shown), f"{shown!r} is not the start of {expected!r}"
