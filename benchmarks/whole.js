// What benchmarks/whole.py evaluates: a stay with some inputs, and then the last input again.

import { mapValues } from "./tensors.js";
import { int64, likeliest, loaders } from "./visits.js";

const REPEATS = 2;
const MOST_TOKENS = 100;

function tensorOf({ dataType, shape, values }) {
  return { shape, data: dataType === "int64" ? int64(values).data : Float32Array.from(values) };
}

const secondsSince = (time) => (performance.now() - time) / 1000;

/** What `generate` does, for a decoder that Optimum has merged. */
async function* decodeOnPeer({ run }, ort, prompt, given, caches) {
  const past = mapValues(caches, (shape) => ({ data: new Float32Array(0), shape }));
  for (let fresh = prompt, seen = 0; ;) {
    const outputs = await run({
      ...past,
      input_ids: int64(fresh),
      ...given,
      use_cache_branch: new ort.Tensor("bool", [seen > 0]),
    });
    for (const name of Object.keys(past).filter((x) => !seen || x.includes("decoder"))) {
      past[name] = outputs[name.replace("past_key_values", "present")];
    }
    seen += fresh.length;
    fresh = [likeliest(outputs.logits, fresh.length)];
    yield fresh[0];
  }
}

/** From the loaded models, each makes a function from inputs to outputs. */
const works = {
  run:
    ([{ run }]) =>
    (inputs) =>
      run(inputs, []),

  transcribe([encoder, decoder], { kind, files, prompt, end, caches }) {
    return async (inputs) => {
      const { last_hidden_state } = await encoder.run(inputs, []);
      const given = { encoder_hidden_states: last_hidden_state };
      const tokens = [];
      for await (const token of kind === "module"
        ? decoder.model.generate(prompt, { inputs: given })
        : decodeOnPeer(decoder, await import(files[0].script), prompt, given, caches)) {
        if (token === end || tokens.push(token) === MOST_TOKENS) break;
      }
      return { tokens: { data: tokens, shape: [tokens.length] } };
    };
  },
};

export default async (text) => {
  const request = JSON.parse(text);
  const cases = request.cases.map((inputs) => mapValues(inputs, tensorOf));
  const start = performance.now();
  const sides = [];
  for (const files of request.files) sides.push(await loaders[request.kind](files));
  const answer = works[request.work](sides, request);
  const results = [];
  for (const inputs of cases) results.push(await answer(inputs));
  const stay = secondsSince(start);
  const builds = sides.reduce((sum, x) => sum + (x.model?.graphsBuilt ?? 0), 0);
  let again = Infinity;
  for (let i = 0; i < REPEATS; i++) {
    const before = performance.now();
    await answer(cases.at(-1));
    again = Math.min(again, secondsSince(before));
  }
  const listed = (x) => [x.shape ?? x.dims, Array.from(x.data, Number)];
  return JSON.stringify({ stay, again, builds, results: results.map((x) => mapValues(x, listed)) });
};
