"""A tiny decoder with a key and value cache, and the interface of exported language models."""

import numpy as np

from support.models import parse, reference

VOCABULARY, POSITIONS, HEADS, HEAD_SIZE = 50, 64, 2, 4
WIDTH = HEADS * HEAD_SIZE
CACHE = f"float[batch_size, {HEADS}, past_sequence_length, {HEAD_SIZE}]"

EMBEDDING = """
    words = Gather(word_table, input_ids)
    places = Gather(position_table, position_ids)
    hidden0 = Add(words, places)

    new_length = Shape<start = 1>(input_ids)
    total_length = Shape<start = 1>(attention_mask)
    total = Squeeze(total_length)
    new = Squeeze(new_length)
    past = Sub(total, new)
    columns = Range(zero, total, one)
    rows = Range(past, total, one)
    rows_down = Unsqueeze(rows, last_axis)
    is_earlier = LessOrEqual(columns, rows_down)
    is_token = Cast<to = 9>(attention_mask)
    is_token_across = Unsqueeze(is_token, middle_axes)
    is_visible = And(is_earlier, is_token_across)
    mask = Where(is_visible, open, closed)
"""
LAYER = """
    normal# = LayerNormalization(hidden#, gain)
    projected# = MatMul(normal#, qkv#)
    heads# = Reshape(projected#, split_heads)
    by_head# = Transpose<perm = [0, 2, 1, 3]>(heads#)
    query#, key#, value# = Split<axis = 1, num_outputs = 3>(by_head#)
    "present.#.key" = Concat<axis = 2>("past_key_values.#.key", key#)
    "present.#.value" = Concat<axis = 2>("past_key_values.#.value", value#)
    keys# = Transpose<perm = [0, 1, 3, 2]>("present.#.key")
    scores# = MatMul(query#, keys#)
    masked# = Add(scores#, mask)
    attention# = Softmax(masked#)
    mixed# = MatMul(attention#, "present.#.value")
    by_token# = Transpose<perm = [0, 2, 1, 3]>(mixed#)
    joined# = Reshape(by_token#, join_heads)
    update# = MatMul(joined#, out#)
    NEXT = Add(hidden#, update#)
"""


def tiny_decoder(layers=2):
    """Takes `input_ids`, `attention_mask`, `position_ids` and `past_key_values.N.key|value`.

    Gives `logits` and `present.N.key|value`.
    """
    random = np.random.default_rng(0)
    shapes = {"word_table": (VOCABULARY, WIDTH), "position_table": (POSITIONS, WIDTH)}
    shapes |= {"gain": (WIDTH,), "head": (WIDTH, VOCABULARY)}
    for layer in range(layers):
        shapes |= {f"qkv{layer}": (WIDTH, 3 * WIDTH), f"out{layer}": (WIDTH, WIDTH)}
    weights = {name: random.normal(0, 0.6, x).astype(np.float32) for name, x in shapes.items()}
    caches = [f"{layer}.{part}" for layer in range(layers) for part in ("key", "value")]
    inputs = [
        "int64[batch_size, sequence_length] input_ids",
        'int64[batch_size, "past_sequence_length + sequence_length"] attention_mask',
        "int64[batch_size, sequence_length] position_ids",
        *(f'{CACHE} "past_key_values.{x}"' for x in caches),
    ]
    outputs = ["logits", *(f'"present.{x}"' for x in caches)]
    body = [LAYER.replace("#", str(i)).replace("NEXT", f"hidden{i + 1}") for i in range(layers)]
    return parse(
        f"({', '.join(inputs)}) => ({', '.join(outputs)}) "
        f"{{ {EMBEDDING} {''.join(body)} logits = MatMul(hidden{layers}, head) }}",
        zero=0,
        one=1,
        last_axis=[-1],
        middle_axes=[1, 2],
        split_heads=[0, 0, 3 * HEADS, HEAD_SIZE],
        join_heads=[0, 0, WIDTH],
        open=np.float32(0),
        closed=np.finfo(np.float32).min,
        **weights,
    )


def decoder_inputs(batch=1, new=3, past=0, layers=2):
    random = np.random.default_rng(0)
    cache = batch, HEADS, past, HEAD_SIZE
    return {
        "input_ids": random.integers(0, VOCABULARY, (batch, new)),
        "attention_mask": np.ones((batch, past + new), np.int64),
        "position_ids": np.tile(np.arange(past, past + new), (batch, 1)),
        **{
            f"past_key_values.{layer}.{part}": random.normal(size=cache).astype(np.float32)
            for layer in range(layers)
            for part in ("key", "value")
        },
    }


def greedy_continuation(model, inputs_for, prompt, count):
    """What ONNX Runtime generates when it reads `inputs_for(text)` anew for each token."""
    text = list(prompt)
    for _ in range(count):
        text.append(int(reference(model, inputs_for(text))["logits"][0, -1].argmax()))
    return text[len(prompt) :]


def greedy_tokens(prompt, count):
    """The tiny decoder's greedy continuation."""

    def inputs_for(text):
        return decoder_inputs(1, len(text), 0) | {"input_ids": np.array([text])}

    return greedy_continuation(tiny_decoder(), inputs_for, prompt, count)
