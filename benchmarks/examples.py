"""The examples on their real models, checked against ONNX Runtime. Pages leave screenshots."""

import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from tokenizers import CompiledTokenizer, Tokenizer

from benchmarks.whole import CACHES, END, PROMPT, inputs_of
from support import browser
from support.example_pages import assert_speaks, submit
from support.visitors import BROWSERS

ROOT = Path(__file__).parents[1]
GENERATE = ROOT / "examples" / "generate_text.py"
SCREENSHOTS = ROOT / "build" / "screenshots"


class Example(NamedTuple):
    """A page, its files in a folder of the corpus, and a check that uses the page once."""

    name: str
    check: Callable[[Any, Path, Path], None]
    model: str = "model.onnx"
    vocabulary: str = "tokenizer.json"
    refusal: str = "too long"  # of 9000 words


def main(corpus: Path, names: list[str]) -> None:
    if "smollm2" in names:
        model, tokenizer = (corpus / "smollm2" / x for x in ("model.onnx", "tokenizer.json"))
        subprocess.run([sys.executable, GENERATE, model, "--tokenizer", tokenizer], check=True)
    if browser.VARIABLE not in os.environ:
        print(f"The pages are left out: {browser.VARIABLE} is not set.")
        return
    for name in filter(EXAMPLES.get, names):
        _drive(EXAMPLES[name], corpus / name)


def _drive(example: Example, folder: Path) -> None:
    name, files = example.name, (folder / example.model, folder / example.vocabulary)
    with tempfile.TemporaryDirectory() as site:
        script = ROOT / "examples" / "browser" / f"prepare_{name}.py"
        subprocess.run([sys.executable, script, *files, site], check=True)
        for engine, chromium in BROWSERS.items():
            with chromium().open(Path(site, "index.html")) as page:
                example.check(page, *files)
                page.screenshot(path=SCREENSHOTS / f"{name}-{engine}.png")
                print(f"The {name} page matches ONNX Runtime. {page.inner_text('#status')}")
                _enter(page.locator("input").first, "word " * 9000)
                assert example.refusal in submit(page)
                page.screenshot(path=SCREENSHOTS / f"{name}-refused.png")
                assert not page.inner_text("table, output"), "The earlier result is still shown."
        Path(site, "model.weights").unlink()
        with browser.shared_browser().open(Path(site, "index.html")) as page:
            page.get_by_text("could not be loaded").wait_for()
            page.screenshot(path=SCREENSHOTS / f"{name}-failed.png")


def _enter(field: Any, text: str) -> None:
    if field.get_attribute("type") == "file":
        field.set_input_files(
            {"name": "text.wav", "mimeType": "audio/wav", "buffer": text.encode()}
        )
    else:
        field.fill(text)


def _unpadded(vocabulary: Path) -> CompiledTokenizer:
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.padding = None
    return tokenizer.compile()


def _check_similarity(page: Any, model: Path, vocabulary: Path) -> None:
    submit(page)
    session, tokenizer = onnxruntime.InferenceSession(model), _unpadded(vocabulary)

    def embed(text: str) -> Any:
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, inputs)[0][0].mean(0)
        return mean / np.linalg.norm(mean)

    query, cells = embed(page.input_value("#query")), page.locator("td").all_inner_texts()
    assert cells, page.inner_text("#status")
    expected = [query @ embed(sentence) for sentence in cells[::3]]
    np.testing.assert_allclose(list(map(float, cells[2::3])), expected, atol=1e-3)


def _check_generation(page: Any, model: Path, vocabulary: Path) -> None:
    submit(page)
    session, tokenizer = onnxruntime.InferenceSession(model), _unpadded(vocabulary)
    question, shown = page.input_value("#question"), page.text_content("output")
    prompt = tokenizer.encode(f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n")
    generate = runpy.run_path(str(GENERATE))["generate_with_onnxruntime"]
    expected = tokenizer.decode(list(generate(session, list(prompt.ids), 100)))
    assert shown and expected.startswith(shown), f"{shown!r} is not the start of {expected!r}"


def _check_speech(page: Any, model: Path, voice: Path) -> None:
    page.fill("#variation", "0")
    submit(page)
    assert_speaks(page, model, voice)


def _check_transcription(page: Any, model: Path, vocabulary: Path) -> None:
    """ONNX Runtime gets the spectrogram that transformers made of the recording, and no cache."""
    page.set_input_files("#recording", model.with_name("speech0.wav"))
    submit(page)
    encoder = onnxruntime.InferenceSession(model.with_name("encoder_model.onnx"))
    inputs = {name: np.zeros(shape, np.float32) for name, shape in CACHES.items()}
    inputs["encoder_hidden_states"] = encoder.run(None, inputs_of(model.parent)[0])[0]
    inputs["use_cache_branch"] = np.array([False])
    decoder, tokens = onnxruntime.InferenceSession(model), list(PROMPT)
    while tokens[-1] != END:
        inputs["input_ids"] = np.array([tokens])
        tokens.append(int(decoder.run(["logits"], inputs)[0][0, -1].argmax()))
    expected = _unpadded(vocabulary).decode(tokens[len(PROMPT) : -1]).strip()
    assert page.inner_text("output") == expected, f"{page.inner_text('output')!r} != {expected!r}"


EXAMPLES = {
    "minilm": Example("similarity", _check_similarity),
    "smollm2": Example("generation", _check_generation),
    "piper": Example("speech", _check_speech, vocabulary="config.json"),
    "whisper-tiny": Example(
        "transcription", _check_transcription, "decoder_model_merged.onnx", refusal="cannot read"
    ),
}
