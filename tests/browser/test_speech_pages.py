"""The example pages that speak and transcribe, on tiny stand-ins for Piper and Whisper."""

import json
import runpy
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import onnx
import pytest

from support.browser import needs_browser, shared_browser
from support.example_pages import assert_speaks, submit
from support.models import parse
from support.visitors import PACKAGES

EXAMPLES = Path(__file__).parents[2] / "examples" / "browser"
pytestmark = [
    needs_browser,
    pytest.mark.skipif(not (PACKAGES / "phonemizer").exists(), reason="run `npm install`"),
]

# Each phoneme lasts as long as its number says.
PIPER = """(int64[batch_size, tokens] input, int64[batch_size] input_lengths, float[3] scales)
    => (output) {
    total = ReduceSum<keepdims = 0>(input)  steps = Range(zero, total, one)
    times = Cast<to = 1>(steps)  tone = Sin(times)  noise = RandomNormalLike(tone)
    loudness = Gather(scales, zero)  hiss = Mul(noise, loudness)  output = Add(tone, hiss) }"""
# Says which mel band is the loudest, and ends.
ENCODER = """(float[batch_size, 80, 3000] input_features) => (last_hidden_state) {
    bands = ReduceMean(input_features, last)  last_hidden_state = Transpose<perm = [0, 2, 1]>(bands)
}"""
DECODER = """(int64[batch_size, tokens] input_ids, float[batch_size, 1, 80] encoder_hidden_states,
    float[batch_size, past_sequence_length, 85] past) => (logits, present) {
    said = Gather(table, input_ids)  present = Concat<axis = 1>(past, said)
    heard = Pad(encoder_hidden_states, room)  logits = Add(said, heard) }"""
SPECIAL = "endoftext", "startoftranscript", "en", "transcribe", "notimestamps"


@pytest.fixture
def prepared(tmp_path, monkeypatch):
    """Runs a page's script, with the project's npm packages for its own, and opens the page."""

    def prepare(name, model, vocabulary):
        site = tmp_path / "site"
        (tmp_path / "vocabulary.json").write_text(json.dumps(vocabulary))
        arguments = model, tmp_path / "vocabulary.json", site
        with monkeypatch.context() as patch:
            patch.syspath_prepend(EXAMPLES)
            patch.setattr(sys, "argv", [name, *map(str, arguments)])
            patch.setattr(subprocess, "run", lambda *_, **__: None)
            runpy.run_path(EXAMPLES / f"prepare_{name}.py")
        (site / "node_modules").symlink_to(PACKAGES)
        return shared_browser().open(site / "index.html")

    return prepare


def test_the_speech_page_plays_the_models_samples(prepared, tmp_path):
    model = tmp_path / "piper.onnx"
    onnx.save(parse(PIPER, zero=np.array(0), one=np.array(1)), model)
    voice = {
        "phoneme_id_map": {x: [i] for i, x in enumerate("_^$ ,.?ˈhəloʊwɜːdjɛs")},  # noqa: RUF001
        "inference": {"noise_scale": 0.5, "length_scale": 1, "noise_w": 0.5},
        "audio": {"sample_rate": 22050},
    }
    with prepared("speech", model, voice) as page:
        page.fill("#text", "Hello, world. Yes?")
        page.fill("#variation", "0")
        assert "On WebNN" in submit(page)
        assert page.inner_text("output").split() == ["həlˈoʊ,", "wˈɜːld.", "jˈɛs?"]  # noqa: RUF001
        assert_speaks(page, model, tmp_path / "vocabulary.json")
        page.fill("#text", "...")
        assert "nothing to say" in submit(page)
        assert not page.locator("audio").count()


def test_the_transcription_page_hears_each_half_minute(prepared, tmp_path):
    table = np.zeros((85, 85), np.float32)
    table[:80, 80] = 9  # the end follows any band
    table[80:, 80:] = -9
    room = np.array([0, 0, 0, 0, 0, 5])
    onnx.save(parse(ENCODER, last=np.array([2])), tmp_path / "encoder_model.onnx")
    onnx.save(parse(DECODER, table=table, room=room), tmp_path / "decoder.onnx")
    words = [*(f"band{i}." for i in range(80)), *(f"<|{x}|>" for x in SPECIAL)]
    tokenizer = dict.fromkeys(["normalizer", "pre_tokenizer", "post_processor", "decoder"]) | {
        "added_tokens": [],
        "model": {"type": "BPE", "vocab": {x: i for i, x in enumerate(words)}, "merges": []},
    }
    # On Slaney's scale, 1000 Hz is 15 mels and 4000 Hz is 35.2; band i peaks at (i + 1) * 0.5586.
    hertz = np.repeat([1000, 4000], [30 * 22050, 22050])
    tones = 9000 * np.sin(2 * np.pi * hertz * np.arange(hertz.size) / 22050)
    with wave.open(str(tmp_path / "tones.wav"), "wb") as file:
        file.setparams((1, 2, 22050, 0, "NONE", ""))
        file.writeframes(tones.astype(np.int16).tobytes())
    with prepared("transcription", tmp_path / "decoder.onnx", tokenizer) as page:
        page.set_input_files("#recording", tmp_path / "tones.wav")
        assert submit(page).startswith("31.0 s of sound")
        assert page.inner_text("output") == "band26. band62."
        page.set_input_files("#recording", tmp_path / "vocabulary.json")
        assert "cannot read that file" in submit(page)
        assert not page.inner_text("output")
