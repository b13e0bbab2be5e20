"""Experts, linear attention and other parts of recent decoders, against ONNX Runtime."""

import copy

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import webnn_graph
from support import pywebnn
from support.browser import needs_browser, run_in_browser
from support.models import assert_close, assert_converts, parse, reference
from support.operands import Input, OneNode, between, by_onnxruntime, by_reference, random
from webnn_graph.cli import main

MS = "com.microsoft."
RUNS = {"b": 1, "s": 1}, {"b": 2, "s": 5}
EXPERTS, HIDDEN, INNER = 4, 32, 64
SWIGLU = {
    "activation_type": "swiglu",
    "swiglu_fusion": 1,
    "activation_alpha": 1.702,
    "activation_beta": 1.0,
    "swiglu_limit": 0.7,
}
each = pytest.mark.parametrize


def like(other):
    """The oracle for a form that ONNX Runtime's CPU lacks: a node that means the same."""
    return lambda _, inputs: by_onnxruntime(other.model, inputs)


def tokens(features, fill=None):
    return Input(["b", "s", features], fill=fill)


# Whole numbers, so that experts tie.
ROUTED = Input(["s", HIDDEN]), Input(["s", EXPERTS], fill=between(-1, 2))
LENGTHS = {"s": 1}, {"s": 9}


def layer(outputs, inputs):
    return random((EXPERTS, outputs, inputs)) / 6, random((EXPERTS, outputs))


def experts(**attributes):
    first = layer(INNER * (2 if "swiglu_fusion" in attributes else 1), HIDDEN)
    return OneNode(MS + "MoE", *ROUTED, *first, *layer(HIDDEN, INNER), **attributes)


def quantized_experts(bits=4, block=0, zeros=False, shares=None, **attributes):
    def quantized(outputs, inputs):
        blocks = (inputs // block,) if block else ()
        *rows, last = shape = (EXPERTS, outputs, *blocks)
        return (
            random((EXPERTS, outputs, inputs * bits // 8), "uint8"),
            random(shape) / 2 ** (bits + 1),
            random((EXPERTS, outputs)),
            random((*rows, -(-last * bits // 8)), "uint8") if zeros else None,
        )

    (*first, zeros1), (*second, zeros2) = quantized(2 * INNER, HIDDEN), quantized(HIDDEN, INNER)
    operands = *ROUTED, *first, *second, None, None, None, zeros1, zeros2, None, shares
    attributes |= {"block_size": block} if block else {}
    return OneNode(MS + "QMoE", *operands, k=2, expert_weight_bits=bits, **SWIGLU, **attributes)


@each(
    "attributes",
    [
        {},
        {"k": 2, "activation_type": "gelu"},
        {"k": 3, "activation_type": "silu", "normalize_routing_weights": 1},
        {"k": 2, **SWIGLU},
    ],
)
def test_experts(attributes):
    experts(**attributes).check(*LENGTHS)


def test_a_gate_may_be_stored_apart_from_its_linear_part():
    (w, b), second = layer(2 * INNER, HIDDEN), layer(HIDDEN, INNER)
    gate, linear = (w[:, ::2], b[:, ::2]), (w[:, 1::2], b[:, 1::2])
    apart = OneNode(MS + "MoE", *ROUTED, *gate, *second, *linear, k=2, activation_type="silu")
    joined = [np.concatenate(parts, 1) for parts in zip(gate, linear, strict=True)]
    gated = {"k": 2, "activation_type": "swiglu"}
    for node in apart, OneNode(MS + "MoE", *ROUTED, *joined, *second, swiglu_fusion=2, **gated):
        node.check(*LENGTHS, oracle=like(experts(swiglu_fusion=1, **gated)))


@each("zeros", [False, True])
@each(("bits", "block"), [(2, 16), (4, 0), (4, 16), (8, 0)])
def test_quantized_experts(bits, block, zeros):
    quantized_experts(bits, block, zeros).check(*LENGTHS)


@each("normalize", [0, 1])
def test_experts_may_be_chosen_by_one_score_and_weighted_by_another(normalize):
    shares = Input(["s", EXPERTS], fill=between(1, 5))
    quantized_experts(shares=shares, normalize_routing_weights=normalize).check(*LENGTHS)


def bnb4(rows, columns, quant_type=1):
    count = rows * columns
    operands = tokens(columns), random(((count + 1) // 2,), "uint8"), random((-(-count // 64),))
    sizes = {"K": columns, "N": rows, "block_size": 64}
    return OneNode(MS + "MatMulBnb4", *operands, quant_type=quant_type, **sizes)


@each("quant_type", [0, 1])
@each(("rows", "columns"), [(4, 128), (5, 27)])
def test_matmul_bnb4(quant_type, rows, columns):
    bnb4(rows, columns, quant_type).check(*RUNS)


def reordered(zeros=None, depth=128):
    blocks = depth // 32
    groups = np.random.default_rng(0).permutation(depth).astype("int32") // 32
    weights = random((64, blocks, 16), "uint8"), random((64, blocks)) / 8, zeros, groups
    return OneNode(MS + "MatMulNBits", tokens(depth), *weights, K=depth, N=64, block_size=32)


def test_matmul_n_bits_with_groups_out_of_order():
    reordered().check(*RUNS)
    # With g_idx, ONNX Runtime's CPU reads zero points only if they are floats.
    packed = random((64, 2), "uint8")
    floats = np.stack([packed % 16, packed // 16], -1).reshape(64, 4).astype("float32")
    for zeros in packed, floats:
        reordered(zeros).check(*RUNS, oracle=like(reordered(floats)))


def linear_attention(
    update_rule="gated_delta", heads=(2, 2, 2), gates=1, keys=None, op=MS, **attributes
):
    query_heads, key_heads, state_heads = heads
    keys = keys or (lambda rng, shape, _: rng.uniform(-0.5, 0.5, shape))
    decay = tokens(state_heads * gates, lambda rng, shape, _: -(rng.exponential(0.4, shape) ** 6))
    beta = tokens(state_heads, lambda rng, shape, _: rng.uniform(0.5, 1, shape))
    return OneNode(
        op + "LinearAttention",
        *(tokens(query_heads * 4), tokens(key_heads * 4, keys), tokens(state_heads * 3)),
        Input(["b", state_heads, 4, 3]),
        decay if "gated" in update_rule else None,
        beta if "delta" in update_rule else None,
        update_rule=update_rule,
        q_num_heads=query_heads,
        **{"kv_num_heads": state_heads, "outputs": ["y", "state"], **attributes},
    )


@each(
    "options",
    [
        {"update_rule": "linear", "scale": 0.3},
        {"update_rule": "gated", "gates": 4, "heads": (4, 2, 2)},
        {"update_rule": "delta", "keys": lambda *_: 0.5},
        {"heads": (2, 2, 4), "state_window": 0},
        {"gates": 4},
    ],
)
def test_linear_attention(options):
    linear_attention(**options).check({"b": 1, "s": 1}, {"b": 2, "s": 33}, {"b": 1, "s": 150})


def test_standard_linear_attention_gives_the_state_after_each_token():
    heads = {"heads": (2, 2, 4), "kv_num_heads": 2, "v_num_heads": 4}
    node = linear_attention(op="", version=29, outputs=["y", "state", "states"], **heads)
    node.check(*RUNS, oracle=by_reference)


def causal_conv(channels_last=0):
    x, past = (Input(["b", n, 2, 3] if channels_last else ["b", 6, n]) for n in ("s", 4))
    attributes = {"channels_last": channels_last, "dilation": 2, "activation": "silu"}
    operands = x, random((6, 1, 3)), random((6,)), past
    return OneNode(MS + "CausalConvWithState", *operands, outputs=["y", "state"], **attributes)


@each("channels_last", [0, 1])
def test_causal_conv_with_state(channels_last):
    causal_conv(channels_last).check(*RUNS)


def multimodal_rotary(shape=("b", "s", 32), **attributes):
    positions = Input([3, "b", "s"], "int64", between(0, 19))
    operands = Input(list(shape)), positions, random((20, 8)), random((20, 8))[::-1]
    return OneNode(MS + "MRotaryEmbedding", *operands, mrope_section=[4, 3, 1], **attributes)


@each(
    "options",
    [
        {"num_heads": 2},
        {"shape": ("b", 2, "s", 16), "mrope_layout": 1, "interleaved": 1},
        {"shape": ("b", "s", 48), "num_heads": 2, "rotary_embedding_dim": 16, "scale": 0.5},
    ],
)
def test_multimodal_rotary_embedding(options):
    multimodal_rotary(**options).check(*RUNS)


def grid_sample(**attributes):
    return OneNode(MS + "GridSample", Input(["b", 2, 4, 5]), Input(["b", "s", 3, 2]), **attributes)


@each("attributes", [{}, {"mode": "bicubic", "padding_mode": "reflection", "align_corners": 1}])
def test_grid_sample(attributes):
    grid_sample(**attributes).check(*RUNS)


def fixed_cache(mask=None, bias=None, **attributes):
    cache = Input(["b", 2, 12, 4])
    operands = *[tokens(8)] * 3, None, mask, bias, cache, cache, Input([1], "int32", lambda *_: 3)
    outputs = ["y", "key", "value"]
    return OneNode(MS + "MultiHeadAttention", *operands, outputs=outputs, num_heads=2, **attributes)


@each("unidirectional", [0, 1])
def test_attention_with_a_cache_of_fixed_size(unidirectional):
    fixed_cache(unidirectional=unidirectional).check(*RUNS)


def test_masks_cover_only_the_filled_part_of_a_fixed_cache():
    mask = Input(["b", "s + 3"], "int32", lambda _, shape, __: np.arange(shape[1]) != 1)
    fixed_cache(mask, Input([1, 2, "s", "s + 3"])).check(*RUNS)


def test_grouped_attention_normalizes_queries_and_keys_before_turning_them():
    norms = random((16,)), random((16,))[::-1]
    lengths = (
        Input(["b"], "int32", lambda *x: x[2]["s"] - 1),
        Input([], "int32", lambda *x: x[2]["s"]),
    )
    tables = random((9, 8)), random((9, 8))[::-1]
    operands = tokens(64), tokens(32), tokens(32), None, None, *lengths, *tables
    shared = {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1, "outputs": ["y", "key", "value"]}

    def normalized_first(_, inputs):
        inputs = dict(inputs)
        for name, weight, epsilon in zip(("x0", "x1"), norms, (0.5, 0.1), strict=True):
            heads = inputs[name].reshape(-1, 16)
            norm = OneNode("RMSNormalization", Input.of(heads), weight, epsilon=epsilon)
            inputs[name] = by_onnxruntime(norm.model, {"x0": heads})[0].reshape(inputs[name].shape)
        return by_onnxruntime(
            OneNode(MS + "GroupQueryAttention", *operands, **shared).model, inputs
        )

    epsilons = {"qk_norm_epsilon": 0.5, "k_norm_epsilon": 0.1}
    node = OneNode(MS + "GroupQueryAttention", *operands, *[None] * 5, *norms, **shared, **epsilons)
    node.check(*RUNS, oracle=normalized_first)


COMPACT = {
    "QMoE": quantized_experts(4, 16, zeros=True),
    "QMoE by rows": quantized_experts(4, zeros=True),
    "MatMulBnb4": bnb4(256, 256, quant_type=1),
    "g_idx": reordered(depth=1024),
}
NODES = {
    **COMPACT,
    "MoE": experts(k=2),
    "LinearAttention": linear_attention(),
    "CausalConvWithState": causal_conv(),
    "MRotaryEmbedding": multimodal_rotary(num_heads=2),
    "GridSample": grid_sample(),
    "MultiHeadAttention": fixed_cache(unidirectional=1),
}


@each("name", COMPACT)
@each("suffix", [".webnn", ".js"])
def test_quantized_weights_stay_small_on_disk(tmp_path, name, suffix):
    model = COMPACT[name].model
    webnn_graph.convert(model, tmp_path / f"m{suffix}", dynamic=True, optimize=True)
    assert (tmp_path / "m.weights").stat().st_size < 1.25 * model.ByteSize()


@each("name", NODES)
@each(
    ("suffix", "run"),
    [
        pytest.param(".webnn", pywebnn.run, marks=pywebnn.needs_pywebnn, id="pywebnn"),
        pytest.param(".js", run_in_browser, marks=needs_browser, id="chromium"),
    ],
)
def test_in_other_runtimes(tmp_path, name, suffix, run):
    node, rng = NODES[name], np.random.default_rng(0)
    length = 5 if name != "LinearAttention" else 128 if suffix == ".webnn" else 150
    used = {size for x in node.inputs.values() for size in x.shape}
    long = {name: size for name, size in {"b": 2, "s": length}.items() if name in used}
    webnn_graph.convert(node.model, tmp_path / f"static{suffix}", dims=long)
    webnn_graph.convert(node.model, tmp_path / f"dynamic{suffix}", dynamic=True, max_dims=long)
    for stem, sizes in ("static", long), ("dynamic", long), ("dynamic", RUNS[0]):
        inputs = {name: x.draw(rng, sizes) for name, x in node.inputs.items()}
        assert_close(run(tmp_path / f"{stem}{suffix}", inputs), reference(node.model, inputs))


@pywebnn.needs_pywebnn
def test_experts_take_a_free_batch_and_a_free_length_in_pywebnn(tmp_path):
    text = """(float[b, s, 32] x) => (y) {
        rows = Reshape(x, flat)  logits = Gemm(rows, router, prior)
        y = com.microsoft.MoE<k=2>(x, logits, w1, b1, w2, b2) }"""
    (w1, b1), (w2, b2) = layer(INNER, HIDDEN), layer(HIDDEN, INNER)
    routing = {
        "flat": [-1, HIDDEN],
        "router": random((HIDDEN, EXPERTS)),
        "prior": random((EXPERTS,)),
    }
    model = parse(text, **routing, w1=w1, b1=b1, w2=w2, b2=b2)
    assert_converts(model, tmp_path, RUNS, pywebnn.run, target="rustnn")


def test_the_gates_around_linear_attention():
    operands = tokens(4), random((4,)), -abs(random((4,))), tokens(4)
    OneNode(MS + "LinearAttentionGate", *operands, outputs=["decay", "beta"]).check(*RUNS)
    OneNode(MS + "GatedAdd", tokens(4), tokens(4), tokens(1)).check(*RUNS)
    for activation in "silu", "sigmoid":
        operands = tokens(12), random((4,)), tokens(12)
        OneNode(MS + "GatedRMSNorm", *operands, activation=activation, epsilon=0.1).check(*RUNS)


def test_verify_allows_more_accuracy_than_the_model_asks_for(tmp_path):
    operands = Input([2, 64]), random((8, 2, 16), "uint8"), random((8, 2))
    node = OneNode(MS + "MatMulNBits", *operands, K=64, N=8, block_size=32, accuracy_level=4)
    onnx.save(node.model, tmp_path / "m.onnx")
    assert main(["verify", str(tmp_path / "m.onnx"), "--tolerance", "1e-5"]) == 0


@each("name", ["QMoE", "MatMulBnb4", "LinearAttention", "MRotaryEmbedding"])
def test_in_float16(name):
    """The oracle runs in float32, since ONNX Runtime's CPU has few of these kernels in float16."""
    node, half = NODES[name], copy.deepcopy(NODES[name].model)
    for x in half.graph.initializer:
        if x.data_type == onnx.TensorProto.FLOAT:
            x.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(x).astype("f2"), x.name))
    for declared in (x.type.tensor_type for x in half.graph.input):
        if declared.elem_type == onnx.TensorProto.FLOAT:
            declared.elem_type = onnx.TensorProto.FLOAT16
    inputs = {key: x.draw(np.random.default_rng(0), RUNS[1]) for key, x in node.inputs.items()}
    rounded = {key: x.astype("f2") if x.dtype == "f4" else x for key, x in inputs.items()}
    actual = webnn_graph.run(webnn_graph.convert(half, dynamic=True), rounded)
    for key, wanted in reference(node.model, inputs).items():
        assert actual[key].dtype == np.float16
        assert abs(actual[key] - wanted).max() < 3e-3 * abs(wanted).max()
