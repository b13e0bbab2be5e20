"""Prepares the sentence similarity page from onnx/model.onnx of Xenova/all-MiniLM-L6-v2."""

from site_files import prepare_site

import webnn_graph

arguments = prepare_site("similarity.html", __doc__)
webnn_graph.convert(
    arguments.model, arguments.site / "model.js", dynamic=True, optimize=True, fallback=True
)
