"""Obtain the whole models for speech and detection, with inputs for each.

Usage: make_whole.py OUT_DIR [NAME...]

Each lands in OUT_DIR/NAME with its inputs in caseK.npz, listed in cases.json; a folder that has
that file is left alone.
The speech models need espeak-ng, Whisper needs Optimum, and the detectors need torchvision.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import wave
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

Feed = dict[str, Any]

SENTENCES = [
    "The ferry left the harbour shortly after dawn.",
    "Good morning.",
    "Most of the passengers stayed on deck, although the wind was cold and the coffee was awful.",
    "By noon the islands had come into view.",
    "Is the lighthouse still in use?",
    "A retired teacher explained that it had been built more than a century ago.",
    "Nobody expected the little museum to be open.",
    "It turned out to be the best part of the trip.",
    "Mind the step.",
    "On the way back the children slept, while their parents argued happily about dinner.",
    "The rain began as they reached the pier.",
    "Everyone agreed to come again in the spring, when the days would be longer.",
]
PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
WHISPER = "openai/whisper-tiny"
PICTURE_SIZES = (240, 320), (240, 320), (333, 250), (300, 300)


def download(repo: str, file: str, destination: Path) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(shutil.copyfile(hf_hub_download(repo, file), destination))


def espeak(*arguments: str | Path) -> str:
    command = ["espeak-ng", "-v", "en-us", *arguments]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def phonemes(sentence: str) -> str:
    """espeak-ng gives a line for each clause, and no punctuation."""
    return ", ".join(espeak("-q", "--ipa", sentence).strip().splitlines()) + sentence[-1]


def piper(folder: Path) -> list[Feed]:
    repo, file = PIPER
    download(repo, file, folder / "model.onnx")
    config = download(repo, f"{file}.json", folder / "config.json")
    ids = json.loads(config.read_bytes())["phoneme_id_map"]

    def feed(sentence: str) -> Feed:
        tokens = [ids[x][0] for x in "_".join(f"^{phonemes(sentence)}$")]
        no_noise = np.array([0, 1, 0], np.float32)
        return {"input": [tokens], "input_lengths": [len(tokens)], "scales": no_noise}

    return list(map(feed, SENTENCES))


def kokoro(folder: Path) -> list[Feed]:
    style = typical_style(download(KOKORO, "onnx/model.onnx", folder / "model.onnx"))
    tokenizer = download(KOKORO, "tokenizer.json", folder / "tokenizer.json")
    ids = json.loads(tokenizer.read_bytes())["model"]["vocab"]
    texts = [[ids[x] for x in f"${phonemes(sentence)}$"] for sentence in SENTENCES]
    return [{"input_ids": [x], "style": style, "speed": np.ones(1, np.float32)} for x in texts]


def typical_style(kokoro: Path) -> Any:
    """A voice from the weights alone; a random one gives loud noise.

    Training moves a layer's weights by its bias's step times its input, so the layers that read
    the style hold a trace of the mean style.
    """
    import onnx

    weights = {x.name: onnx.numpy_helper.to_array(x) for x in onnx.load(kokoro).graph.initializer}
    halves = []
    for part in "decoder", "predictor":
        layers = [
            x.removesuffix("weight") for x in weights if part in x and x.endswith("fc.weight")
        ]
        matrix, bias = (
            np.concatenate([weights[x + y] for x in layers]) for y in ("weight", "bias")
        )
        halves.append(bias @ matrix / (bias @ bias))
    style = np.concatenate(halves)[None]
    return 0.15 * style / style.std()


def whisper(folder: Path) -> list[Feed]:
    import transformers

    with tempfile.TemporaryDirectory() as export:
        command = [sys.executable, "-m", "optimum.exporters.onnx", "--model", WHISPER, export]
        subprocess.run([*command, "--task", "automatic-speech-recognition-with-past"], check=True)
        for name in "encoder_model.onnx", "decoder_model_merged.onnx", "tokenizer.json":
            shutil.move(Path(export, name), folder / name)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(WHISPER)
    feeds = []
    for index in range(4):
        recording = folder / f"speech{index}.wav"
        espeak("-s", "150", "-w", recording, " ".join(SENTENCES[3 * index : 3 * index + 3]))
        feeds.append(dict(extractor(samples_of(recording, 16000), sampling_rate=16000)))
    return feeds


def samples_of(recording: Path, rate: int) -> Any:
    with wave.open(str(recording)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 2**15
        count = len(samples) * rate // file.getframerate()
    return np.fft.irfft(np.fft.rfft(samples), count) * count / len(samples)


def detector(name: str, options: dict[str, Any], folder: Path) -> list[Feed]:
    """One of torchvision's, with seeded random weights and pictures of several sizes."""
    import torch
    import torchvision

    def picture(size: tuple[int, int]) -> Any:
        smooth = torch.nn.functional.interpolate(torch.rand(1, 3, 8, 8), size, mode="bicubic")
        return (smooth[0] + 0.05 * torch.randn(3, *size)).clip(0, 1)

    torch.manual_seed(0)
    model = torchvision.models.get_model(name, weights_backbone=None, **options).eval()
    pictures = list(map(picture, PICTURE_SIZES))
    # As initialized, activations fade or explode, and the scores of all boxes tie.
    norms = [x for x in model.modules() if isinstance(x, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 1.0
    with torch.no_grad():
        model(pictures)
    torch.onnx.export(
        model.eval(),
        ([pictures[0]],),
        folder / "model.onnx",
        input_names=["image"],
        output_names=list(model(pictures[:1])[0]),
        dynamic_axes={"image": {1: "height", 2: "width"}},
        dynamo=False,
    )
    return [{"image": x.numpy()} for x in pictures]


MODELS: dict[str, Callable[[Path], list[Feed]]] = {
    "piper": piper,
    "kokoro": kokoro,
    "whisper-tiny": whisper,
    "ssdlite": partial(detector, "ssdlite320_mobilenet_v3_large", {}),
    "faster-rcnn": partial(detector, "fasterrcnn_resnet50_fpn", {"min_size": 320, "max_size": 480}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Download or export whole models.")
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(MODELS)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MODELS):
        parser.error(f"unknown models: {', '.join(unknown)}")
    for name in arguments.names or MODELS:
        folder = arguments.out_dir / name
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "cases.json").exists():
            cases = {f"case{i:02}.npz": feed for i, feed in enumerate(MODELS[name](folder))}
            for file, feed in cases.items():
                np.savez(folder / file, **feed)
            (folder / "cases.json").write_text(json.dumps(list(cases)))


if __name__ == "__main__":
    main()
