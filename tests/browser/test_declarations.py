"""A module's `.d.ts` accepts right programs under strict tsc, and refuses each wrong line."""

import subprocess

import webnn_graph
from support.decoder import tiny_decoder
from support.models import parse
from support.visitors import PACKAGES, needs_packages

PROGRAM = """
import type { Tensor } from "onnxruntime-web";
import * as decoder from "./decoder.js";
import * as noisy from "./noisy.mjs";
import { load, run, type Kept } from "./plain.js";

const model = await load({ dims: { n: 2 }, signal: AbortSignal.timeout(9), cache: false });
const inputs = { "x.0": { data: new Float32Array(6), dims: [2, 3] } };
const { y, best } = await model.run(inputs, { keep: ["y"] });
const indices: BigInt64Array = best.data;
const [type, shape]: ["float32", readonly number[]] = [y.dataType, y.shape];
const floats: Float32Array = (await model.read(y)).data;
const [kept, tensor]: [Kept, MLTensor] = [y, y];
await run({ "x.0": y });
await model.release(y);
// @ts-expect-error
y.data;
// @ts-expect-error
const wrong: BigInt64Array = (await model.read(y)).data;
// @ts-expect-error
await run({});
// @ts-expect-error
await run({ ...inputs, z: [1] });
// @ts-expect-error
await run(inputs, { keep: ["z"] });
// @ts-expect-error
await load({ dims: { m: 1 } });
// @ts-expect-error
await load({ fallback: () => import("onnxruntime-web") });
// @ts-expect-error
model.generate([1]);

const writer = await decoder.load({ fallback: () => import("onnxruntime-web") });
const isOnCpu: boolean = writer.backend === "wasm";
for await (const token of writer.generate([1, 2n], { maxTokens: 3 })) token.toFixed();
await noisy.run({ x: [1, 2] }, { seed: 1, keep: ["y"] });

declare const foreign: Tensor;
await run({ "x.0": foreign });
"""


@needs_packages
def test_a_users_program_compiles(tmp_path):
    plain = parse('(float[n, 3] "x.0") => (y, best) { y = Relu("x.0")  best = ArgMax(y) }')
    noisy = parse("(float[2] x) => (y) { r = RandomNormalLike(x)  y = Add(x, r) }")
    webnn_graph.convert(plain, tmp_path / "plain.js", dynamic=True)
    webnn_graph.convert(noisy, tmp_path / "noisy.mjs")
    webnn_graph.convert(tiny_decoder(1), tmp_path / "decoder.js", dynamic=True, fallback=True)
    (tmp_path / "main.ts").write_text(PROGRAM)
    (tmp_path / "node_modules").symlink_to(PACKAGES)
    flags = "--strict --noEmit --target es2022 --module esnext --moduleResolution bundler"
    command = [PACKAGES / ".bin/tsc", *flags.split(), "main.ts"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert not done.returncode, done.stdout
