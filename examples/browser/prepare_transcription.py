"""Prepares the transcription page from decoder_model_merged.onnx of Optimum's Whisper export.

The encoder is read from beside it.
"""

from site_files import prepare_site

import webnn_graph

arguments = prepare_site("transcription.html", __doc__, scripts=["log_mel.js"])
encoder = arguments.model.with_name("encoder_model.onnx")
for model, module in (encoder, "encoder.js"), (arguments.model, "model.js"):
    webnn_graph.convert(model, arguments.site / module, dynamic=True, optimize=True, fallback=True)
