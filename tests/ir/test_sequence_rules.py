"""Recurrent layers, Fourier transforms and Det, with random attributes, against ONNX Runtime."""

import numpy as np
import pytest

import webnn_graph
from support.models import parse, reference
from support.one_node import Draw, assert_matches_onnxruntime, one_node, seeds

STEPS, BATCH, FEATURES, HIDDEN = 4, 3, 2, 5


@seeds(36)
def test_recurrent_layers(draw):
    op, gates, activations, own = draw.one(
        ("RNN", 1, 1, {}),
        ("GRU", 3, 2, {"linear_before_reset": draw.int(0, 1)}),
        ("LSTM", 4, 3, {"input_forget": draw.one(0, 0, 1)}),
    )
    direction = draw.one("forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    lengths = draw.one(None, None, np.int32(draw.ints(0, STEPS, BATCH)))
    batch = "batch" if lengths is None else BATCH
    states = [draw.one(None, [ways, batch, HIDDEN]) for _ in range(2 if op == "LSTM" else 1)]
    operands = [
        [STEPS, batch, FEATURES],
        draw.floats(ways, gates * HIDDEN, FEATURES) / 2,
        draw.floats(ways, gates * HIDDEN, HIDDEN) / 2,
        draw.one(None, draw.floats(ways, 2 * gates * HIDDEN) / 2),
        lengths,
        *states,
        *[draw.one(None, None, draw.floats(ways, 3 * HIDDEN))] * (op == "LSTM"),
    ]
    names = "Tanh", "Sigmoid", "Softsign", "HardSigmoid", "ScaledTanh", "LeakyRelu", "Elu", "Affine"
    unusual = {
        "activations": [draw.one(*names) for _ in range(ways * activations)],
        "activation_alpha": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
        "activation_beta": [0.6, 0.5, 0.4, 0.3, 0.2, 0.1],
    }
    own |= draw.one({}, {}, {"clip": 0.7}, unusual)
    model = one_node(
        op,
        operands,
        len(states) + 1,
        draw.one(7, 14),
        hidden_size=HIDDEN,
        direction=direction,
        **own,
    )
    assert_matches_onnxruntime(model, draw)


def test_a_free_number_of_steps_is_refused_by_name():
    draw = Draw(0)
    operands = [["frames", 1, 2], draw.floats(1, 3, 2), draw.floats(1, 3, 1)]
    with pytest.raises(webnn_graph.Error, match="frames"):
        webnn_graph.convert(one_node("GRU", operands, hidden_size=1), dynamic=True, target="webnn")


@seeds(8)
def test_dynamically_quantized_lstm(draw):
    ways, dtype = draw.int(1, 2), draw.one(np.int8, np.uint8)
    scales = draw.one((ways,), (ways, 4 * HIDDEN))
    w, r = (draw.rng.integers(0, 60, (ways, n, 4 * HIDDEN), dtype) for n in (FEATURES, HIDDEN))
    model = parse(
        f"""(float[{STEPS}, 1, {FEATURES}] x) => (y, h, c) {{
            y, h, c = com.microsoft.DynamicQuantizeLSTM
                <hidden_size={HIDDEN}, direction="{["forward", "bidirectional"][ways - 1]}">
                (x, w, r, b, "", "", "", "", scale, zero, scale, zero)
        }}""",
        w=w,
        r=r,
        b=draw.floats(ways, 8 * HIDDEN),
        scale=abs(draw.floats(*scales)) / 50,
        zero=np.full(scales, 0 if dtype is np.int8 else 30, dtype),
    )
    assert_matches_onnxruntime(model, draw)


@seeds(16)
def test_dft(draw):
    inverse, onesided, axis = draw.int(0, 1), draw.int(0, 1), draw.one(1, 2, -2)
    parts = 1 + inverse if onesided else draw.int(1, 2)
    # To real numbers, ONNX Runtime departs from ONNX's reference if it is given a length.
    length = None if inverse and onesided else draw.one(None, np.array(draw.int(4, 9)))
    operands = [["batch", "rows", "columns", parts], length]
    options = {"inverse": inverse, "onesided": onesided}
    old = one_node("DFT", operands, opset=17, axis=axis, **options)
    new = one_node("DFT", [*operands, np.array(axis)], opset=20, **options)
    assert_matches_onnxruntime(draw.one(old, new), draw, least=2)


@seeds(6)
def test_stft(draw):
    length = draw.int(4, 9)
    framing = draw.one([draw.floats(length)], [None, np.array(length)])
    operands = [["batch", "samples", 1], np.array(draw.int(1, 5)), *framing]
    model = one_node("STFT", operands, onesided=draw.int(0, 1))
    assert_matches_onnxruntime(model, draw, least=9, most=40)


@pytest.mark.parametrize("length", [16, 20, 75, 400])
def test_real_terms_of_an_stft_lie_on_onnxruntimes_side_of_pi(length):
    window = np.hanning(length).astype(np.float32)
    model = one_node("STFT", [[1, "samples", 1], np.array(5), window])
    inputs = {"x0": np.random.default_rng(0).normal(-1, 1, (1, 5000, 1)).astype(np.float32)}
    graph = webnn_graph.convert(model, dynamic=True, max_dims={"samples": 5000}, optimize=True)
    found, wanted = webnn_graph.run(graph, inputs)["y0"], reference(model, inputs)["y0"]

    for term in (0,) if length % 2 else (0, -1):
        ours, theirs = found[0, :, term, 1], wanted[0, :, term, 1]
        assert abs(ours).max() < 1e-6
        assert ((ours > 0) == (theirs > 0)).mean() > 0.8  # the rest is rounding without a bias


def test_silent_terms_of_an_stft_have_onnxruntimes_angles():
    window = np.hanning(21)[:20].astype(np.float32)  # leaves a constant only its first two terms
    model = one_node("STFT", [[1, 40, 1], np.array(5), window])
    inputs = {"x0": np.full((1, 40, 1), -0.03, np.float32)}
    results = webnn_graph.run(webnn_graph.convert(model), inputs), reference(model, inputs)

    ours, theirs = (x["y0"][0, 0, 2:-1] @ [1, 1j] for x in results)
    assert np.median(abs(np.angle(ours / theirs))) < 0.4


@pytest.mark.parametrize("size", [1, 2, 3, 6])
def test_det(size):
    assert_matches_onnxruntime(one_node("Det", [["batch", 2, size, size]]), Draw(size))


def test_det_of_matrices_with_zeros_in_the_way():
    graph = webnn_graph.convert(one_node("Det", [[2, 3, 3]]), target="webnn")
    matrices = np.float32([[[0, 2, 0], [3, 0, 0], [0, 0, 4]], [[0, 1, 2], [0, 3, 4], [0, 5, 6]]])
    assert webnn_graph.run(graph, {"x0": matrices})["y0"].tolist() == [-24, 0]
