"""Attention and rotary embeddings against ONNX Runtime, at fixed and free sizes."""

import numpy as np
import pytest
from onnx import helper

import webnn_graph
from support.operands import Input, OneNode, between, by_reference, random

MS = "com.microsoft."
RUNS = {"b": 1, "s": 4, "past": 0}, {"b": 2, "s": 1, "past": 5}, {"b": 1, "s": 3, "past": 2}
NO_CACHE = {"b": 1, "s": 1}, {"b": 3, "s": 5}
CACHED = ["y", "key", "value"]
HEADS, SIZE = 4, 16
each = pytest.mark.parametrize


def hidden(heads=HEADS, length="s"):
    return Input(["b", length, heads * SIZE])


def cache(heads=HEADS, length="past"):
    return Input(["b", heads, length, SIZE])


def truths(*shape):
    """A mask that always shows the first key."""
    return Input(
        list(shape), "int32", lambda rng, n, _: rng.integers(0, 2, n) | (np.arange(n[-1]) == 0)
    )


LENGTHS = Input(["b"], "int32", lambda rng, n, sizes: rng.integers(1, sizes["s"] + 1, n))
TABLES = random((32, SIZE // 2)), random((32, SIZE // 2))[::-1]


@each("attributes", [{}, {"is_causal": 1}, {"softcap": 2.0, "scale": 0.1}, {"left_window_size": 1}])
@each(
    "mask",
    [None, Input(["s", "past + s"]), Input(["b", 1, "s", "past + s"], "bool", between(0, 1))],
)
def test_standard_attention(attributes, mask):
    operands = hidden(), hidden(2), hidden(2), mask, cache(2), cache(2)
    node = OneNode(
        "Attention",
        *operands,
        outputs=CACHED,
        version=25,
        q_num_heads=HEADS,
        kv_num_heads=2,
        **attributes,
    )
    node.check(*RUNS, oracle=by_reference)


@each("mask", [None, LENGTHS, truths("b", "s"), truths("b", "s", "s")])
@each("unidirectional", [0, 1])
def test_attention(mask, unidirectional):
    operands = (
        Input(["b", "s", 8]),
        random((8, 40)),
        random((40,)),
        mask,
        None,
        Input([1, 2, "s", "s"]),
    )
    node = OneNode(
        MS + "Attention",
        *operands,
        num_heads=2,
        qkv_hidden_sizes=[16, 16, 8],
        unidirectional=unidirectional,
    )
    node.check(*NO_CACHE)


def test_attention_with_left_padding():
    mask = Input.of(np.int32([5, 4, 2, 0]))
    OneNode(
        MS + "Attention", Input([2, 5, 8]), random((8, 24)), random((24,)), mask, num_heads=2
    ).check()


def test_attention_with_past():
    past = Input([2, "b", 2, "past", 4])
    operands = Input(["b", "s", 8]), random((8, 24)), random((24,)), truths("b", "past + s"), past
    OneNode(
        MS + "Attention", *operands, outputs=["y", "present"], num_heads=2, unidirectional=1
    ).check(*RUNS)


def test_quantized_attention():
    x, weights, scale = Input(["b", "s", 8], "uint8"), random((8, 24), "uint8"), np.float32(0.01)
    operands = x, weights, random((24,)), scale, scale, LENGTHS, np.uint8(120), np.uint8(130)
    OneNode(MS + "QAttention", *operands, num_heads=2).check(*NO_CACHE)


@each("mask", [None, truths("b", "past + s")])
@each("unidirectional", [0, 1])
def test_multi_head_attention_with_past(mask, unidirectional):
    bias = random((3 * HEADS * SIZE,))
    operands = (
        hidden(),
        hidden(),
        hidden(),
        bias,
        mask,
        Input(["b", 1, "s", "past + s"]),
        cache(),
        cache(),
    )
    node = OneNode(
        MS + "MultiHeadAttention",
        *operands,
        outputs=CACHED,
        num_heads=HEADS,
        unidirectional=unidirectional,
    )
    node.check(*RUNS)


@each("memory", [hidden(length=7), cache(length=7)])
@each("bias", [None, random((3 * HEADS * SIZE,))])
def test_cross_attention(memory, bias):
    node = OneNode(
        MS + "MultiHeadAttention",
        hidden(),
        memory,
        memory,
        bias,
        LENGTHS,
        num_heads=HEADS,
        scale=0.2,
    )
    node.check(*NO_CACHE)


def grouped(*extra, packed=False, past="past", shortfall=0, **attributes):
    """As exporters write it: the total length is that of the attention mask."""

    def last(rng, shape, sizes):
        return sizes["past"] + sizes["s"] - 1 - np.arange(shape[0]) * shortfall

    qkv = (hidden(HEADS + 4), None, None) if packed else (hidden(), hidden(2), hidden(2))
    operands = (
        *qkv,
        cache(2, past),
        cache(2, past),
        Input(["b"], "int32", last),
        Input(["past + s"]),
        *extra,
    )
    node = OneNode(
        MS + "GroupQueryAttention",
        *operands,
        outputs=CACHED,
        num_heads=HEADS,
        kv_num_heads=2,
        **attributes,
    )
    graph = node.model.graph
    graph.node[0].input[6] = "total"
    graph.node.insert(0, helper.make_node("Cast", ["length"], ["total"], to=6))
    graph.node.insert(0, helper.make_node("Size", ["x6"], ["length"]))
    return node


@each(
    "node",
    [
        grouped(),
        grouped(shortfall=2),
        grouped(*TABLES, do_rotary=1, shortfall=1),
        grouped(*TABLES, do_rotary=1, rotary_interleaved=1, packed=True),
        grouped(*TABLES, Input(["b", "s"], "int64", between(0, 31)), do_rotary=1),
        grouped(local_window_size=2, softcap=3.0, scale=0.3),
        grouped(None, None, None, Input([1, HEADS, "s", "past + s"]), random((HEADS,))),
        grouped(smooth_softmax=1),
        grouped(causal=0, shortfall=1),
    ],
)
def test_group_query_attention(node):
    node.check(*RUNS)


def test_group_query_attention_in_a_cache_of_fixed_size():
    node = grouped(*TABLES, do_rotary=1, past=12)
    node.inputs["x5"] = Input(["b"], "int32", lambda _, __, sizes: sizes["past + s"] - 1)
    node.check({"b": 1, "s": 3, "past + s": 3}, {"b": 1, "s": 2, "past + s": 7}, dynamic=False)


@each("interleaved", [0, 1])
@each("x", [hidden(), cache(length="s")])
@each("positions", [Input(["b", "s"], "int64", between(0, 31)), Input([1], "int64", between(0, 9))])
def test_rotary_embedding(interleaved, x, positions):
    OneNode(MS + "RotaryEmbedding", x, positions, *TABLES, interleaved=interleaved).check(*NO_CACHE)
    halves = [table[:, :4] for table in TABLES]
    partial = {"interleaved": interleaved, "num_heads": HEADS, "rotary_embedding_dim": 8}
    OneNode(MS + "RotaryEmbedding", x, positions, *halves, **partial).check(*NO_CACHE)
    if len(positions.shape) == 2:
        OneNode("RotaryEmbedding", x, *halves, positions, **partial).check(*NO_CACHE)


def test_unsupported_features_are_named():
    with pytest.raises(webnn_graph.Error, match="sliding_window_cache"):
        webnn_graph.convert(grouped(sliding_window_cache=1).model, dims=RUNS[0])
