"""Prepares the text generation page from Optimum's export of SmolLM2-135M-Instruct."""

from site_files import prepare_site

import webnn_graph

arguments = prepare_site("generation.html", __doc__)
webnn_graph.convert(
    arguments.model,
    arguments.site / "model.js",
    dynamic=True,
    optimize=True,
    fallback=True,
)
