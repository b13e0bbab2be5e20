// What benchmarks/browser.py evaluates. Both sides take and give typed arrays.

import { decoded, mapValues, median } from "./tensors.js";

export default async (request) => {
  const { kind, script, model, dims, inputs, switches } = JSON.parse(request);
  const feeds = mapValues(inputs, decoded);
  const loaders = {
    async module() {
      const loaded = await (await import(script)).load({ dims });
      return () => loaded.run(feeds);
    },
    wasm: () => loaders.peer("wasm"),
    async peer(provider = { name: "webnn", deviceType: "cpu" }) {
      const ort = await import(script);
      ort.env.wasm.numThreads = navigator.hardwareConcurrency;
      const session = await ort.InferenceSession.create(model, {
        executionProviders: [provider],
        freeDimensionOverrides: dims,
      });
      const typeOf = (x, name) => (switches.includes(name) ? "bool" : x.dataType);
      const tensors = mapValues(
        feeds,
        (x, name) => new ort.Tensor(typeOf(x, name), x.data, x.shape),
      );
      return () => session.run(tensors);
    },
  };

  const start = performance.now();
  const run = await loaders[kind]();
  await run();
  const first = performance.now() - start;
  const times = [];
  while (times.length < 5 || performance.now() - start - first < 2000) {
    const before = performance.now();
    await run();
    times.push(performance.now() - before);
  }
  return { first, each: median(times) };
};
