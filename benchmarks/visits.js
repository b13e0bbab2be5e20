// What benchmarks/visits.py evaluates. Both sides take typed arrays, and give what is not a cache.

import { mapValues, median } from "./tensors.js";

const SAMPLES = 499; // of each result, to compare

export const loaders = {
  async module({ script }) {
    const model = await (await import(script)).load();
    return {
      model,
      run: (inputs, keep) => model.run(inputs, { keep }),
      release: (tensors) => model.release(...tensors),
    };
  },

  async peer({ script, model }) {
    const ort = await import(script);
    ort.env.wasm.numThreads = navigator.hardwareConcurrency;
    const session = await ort.InferenceSession.create(model, { executionProviders: ["wasm"] });
    const tensorOf = (x) => (x.dims ? x : new ort.Tensor(x.data, x.shape));
    return {
      run: (inputs) =>
        session.run(Object.fromEntries(session.inputNames.map((x) => [x, tensorOf(inputs[x])]))),
      release() {},
    };
  },
};

export const int64 = (values) => ({
  data: BigInt64Array.from(values, BigInt),
  shape: [1, values.length],
});

/** The likeliest token after the last of `count` positions. */
export function likeliest({ data }, count) {
  const last = data.subarray(-data.length / count);
  let best = 0;
  for (let i = 1; i < last.length; i++) if (last[i] > last[best]) best = i;
  return best;
}

function inputsOf(feed, seed) {
  const random = () => (seed = (Math.imul(seed, 1103515245) + 12345) >>> 0) / 2 ** 32;
  const made = ([kind, shape]) => {
    const length = shape.reduce((a, b) => a * b);
    if (kind === "noise")
      return { shape, data: new Float32Array(length).map(() => random() - 0.5) };
    const draw = {
      tokens: () => 1000 + Math.floor(random() * 20000),
      ones: () => 1,
      zeros: () => 0,
    };
    return int64(Array.from({ length }, draw[kind]));
  };
  return mapValues(feed, made);
}

function sampled({ data, shape, dims }) {
  const at = (_, i) => data[Math.floor((i * (data.length - 1)) / (SAMPLES - 1))];
  return { shape: shape ?? dims, samples: Array.from({ length: SAMPLES }, at) };
}

/** Each yields its results one by one. */
const works = {
  async *mixed({ run }, { inputs }) {
    for (const x of inputs) yield sampled(Object.values(await run(x, []))[0]);
  },

  async *loop({ run, release }, { prompt, count, caches }) {
    const names = Object.keys(caches);
    const keep = names.map((name) => name.replace("past_key_values", "present"));
    let past = names.map((name) => ({ data: new Float32Array(0), shape: caches[name] }));
    for (let fresh = prompt, seen = 0; count--;) {
      const inputs = {
        input_ids: int64(fresh),
        position_ids: int64(fresh.map((_, i) => seen + i)),
        attention_mask: int64(Array((seen += fresh.length)).fill(1)),
        ...Object.fromEntries(names.map((name, i) => [name, past[i]])),
      };
      const outputs = await run(inputs, keep);
      release(past);
      past = keep.map((name) => outputs[name]);
      fresh = [likeliest(outputs.logits, fresh.length)];
      yield fresh[0];
    }
  },

  generate: ({ model }, { prompt, count }) => model.generate(prompt, { maxTokens: count }),
};

export default async (text) => {
  const request = JSON.parse(text);
  request.inputs = request.feeds?.map(inputsOf);
  const start = performance.now();
  const side = await loaders[request.kind](request);
  const [results, times] = [[], [performance.now()]];
  for await (const result of works[request.work](side, request)) {
    results.push(result);
    times.push(performance.now());
  }
  const steps = times.slice(1).map((time, i) => time - times[i]);
  return {
    results,
    steps,
    seconds: (times.at(-1) - start) / 1000,
    step: median(steps),
    builds: side.model?.graphsBuilt,
  };
};
