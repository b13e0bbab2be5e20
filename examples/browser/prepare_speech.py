"""Prepares the speech page from an English voice of rhasspy/piper-voices and its .onnx.json."""

from site_files import prepare_site

import webnn_graph

arguments = prepare_site("speech.html", __doc__, "voice.json", "phonemizer@1.2.1")
webnn_graph.convert(
    arguments.model,
    arguments.site / "model.js",
    dims={"batch_size": 1},
    dynamic=True,
    optimize=True,
    fallback=True,
)
