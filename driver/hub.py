"""Fetches `hf://OWNER/REPO[@REVISION]/PATH.onnx`, with its external data, from Hugging Face."""

import re
from functools import cache
from pathlib import Path, PureWindowsPath

from webnn_graph.frontends.onnx import external_files
from webnn_graph.ir.errors import Error, Remedy

SCHEME = re.compile(r"hf:[/\\]+")  # as typed, or as a `Path` has rewritten it
ADDRESS = re.compile(r"(?P<repository>[^/@]+/[^/@]+)(@(?P<revision>[^/]+))?/(?P<file>.+)")


def local_path(model: Path) -> Path:
    """The file itself, or where it lies in the Hub's cache once it has been fetched."""
    scheme = SCHEME.match(str(model))
    return _fetch(model.as_posix()[scheme.end() :]) if scheme else model


@cache
def _fetch(address: str) -> Path:
    if not (parts := ADDRESS.fullmatch(address)):
        raise Error(f"hf://{address} names no file.", Remedy("Write hf://OWNER/REPO/PATH.onnx."))
    repository, file = parts["repository"], parts["file"]
    model = _download(repository, file, parts["revision"])
    commit = model.parents[file.count("/")].name  # so that a push meanwhile cannot mix two models
    for location in external_files(model):
        relative = PureWindowsPath(location)  # knows both kinds of separator
        if not relative.anchor and ".." not in relative.parts:  # the importer refuses the rest
            _download(repository, Path(file).parent.joinpath(*relative.parts).as_posix(), commit)
    return model


def _download(repository: str, file: str, revision: str | None) -> Path:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise Error(
            "A model at hf:// needs huggingface_hub.", Remedy('Run pip install "webnn-graph[hub]".')
        ) from None
    try:
        return Path(hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # the library's and its HTTP client's have no common base
        raise Error(
            f"hf://{repository}/{file} cannot be fetched: {error}",
            Remedy("Check the name and the network. A private or gated model needs HF_TOKEN."),
        ) from error
