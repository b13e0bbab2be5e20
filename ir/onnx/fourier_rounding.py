"""The table of a real signal's Fourier transform, with the bias of ONNX Runtime's rounding.

Vocoders feed the angle of each term to a network. Rounding alone decides the angle of a silent
term, and whether that of a negative real term is pi or minus pi. ONNX Runtime's rounding is nearly
linear in the signal, so its response to impulses gives a table that decides as it does.
"""

from functools import cache

import numpy as np

from webnn_graph.ir.types import Array

LONGEST_PROBED = 1024  # time and memory grow with the square of the length
MOST_BIAS = 1e-5  # its long transforms are less exact, which is not worth following
SIGN_ONLY = 2.0**-16
TRANSFORM = """
    <ir_version: 8, opset_import: ["" : 17]>
    transform (float[rows, length, 1] x) => (float[rows, length, 2] y) { y = DFT(x) }
"""


@cache
def biased_table(length: int) -> Array:
    """What each sample adds to each part of each term: [length, length, 2]."""
    import onnx.parser
    import onnxruntime

    session = onnxruntime.InferenceSession(onnx.parser.parse_model(TRANSFORM).SerializeToString())
    [rounded] = session.run(None, {"x": np.eye(length, dtype=np.float32)[..., None]})
    exact = np.fft.fft(np.eye(length)).view(np.float64).reshape(rounded.shape)
    bias = rounded - exact
    table: Array = exact + bias * MOST_BIAS / max(abs(bias).max(), MOST_BIAS)
    real_terms = 2 * np.arange(length) % length == 0
    table[:, real_terms, 1] = rounded[:, real_terms, 1] * SIGN_ONLY
    return table.astype(np.float32)
