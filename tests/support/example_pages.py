"""Drives the pages of examples/browser, and says what ONNX Runtime expects of them."""

import json

import numpy as np
import onnxruntime

PATIENCE_MS = 300_000
PLAYED = """async (rate) => {
    const file = await (await fetch(document.querySelector("audio").src)).arrayBuffer();
    const sound = await new OfflineAudioContext(1, 1, rate).decodeAudioData(file);
    return JSON.stringify([...sound.getChannelData(0)]);
}"""


def submit(page):
    """Sends the form, and gives the status line once the page has answered."""
    page.click("button", timeout=PATIENCE_MS)
    page.wait_for_selector("button:enabled", timeout=PATIENCE_MS)
    return page.inner_text("#status")


def assert_speaks(page, model, voice):
    """The page's player holds the model's samples, without noise, for the phonemes it shows."""
    voice, session = json.loads(voice.read_bytes()), onnxruntime.InferenceSession(model)
    expected = []
    for phonemes in page.inner_text("output").strip().splitlines():
        ids = [voice["phoneme_id_map"][x][0] for x in "_".join(f"^{phonemes}$")]
        scales = np.array([0, voice["inference"]["length_scale"], 0], np.float32)
        inputs = {"input": [ids], "input_lengths": [len(ids)], "scales": scales}
        expected.extend(session.run(None, inputs)[0].ravel())
    assert expected, page.inner_text("#status")
    played = json.loads(page.evaluate(PLAYED, voice["audio"]["sample_rate"]))
    np.testing.assert_allclose(played, expected, atol=1e-3)
