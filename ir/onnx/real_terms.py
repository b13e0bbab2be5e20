"""The signs that ONNX Runtime's rounding gives to the imaginary parts of a spectrum's real terms.

The first and the middle term of a real signal's transform are real. Where one is negative, its
angle is pi or minus pi by the sign of an imaginary part that is 0 but for rounding, and vocoders
feed such angles to a network. In ONNX Runtime that part is nearly linear in the signal, so a table
can follow it.
"""

from functools import cache

import numpy as np

from webnn_graph.ir.types import Array

LONGEST_PROBED = 2048  # the time of a probe grows with the square of the length
NEGLIGIBLE = 2.0**-36
TRANSFORM = """
    <ir_version: 8, opset_import: ["" : 17]>
    transform (float[rows, length, 1] x) => (float[rows, terms, 2] y) { y = DFT<onesided = 1>(x) }
"""


@cache
def imaginary_residues(length: int) -> dict[int, Array]:
    """What each sample adds to each real term's imaginary part, scaled down: only signs count."""
    if length > LONGEST_PROBED:
        return {}
    import onnx.parser
    import onnxruntime

    session = onnxruntime.InferenceSession(onnx.parser.parse_model(TRANSFORM).SerializeToString())
    [spectra] = session.run(None, {"x": np.eye(length, dtype=np.float32)[..., None]})
    parts = {term: spectra[:, term, 1] for term in ((0,) if length % 2 else (0, length // 2))}
    return {term: x / abs(x).max() * NEGLIGIBLE for term, x in parts.items() if x.any()}
