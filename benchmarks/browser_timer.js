// What benchmarks/browser.py evaluates. Both sides take and give typed arrays.
export default async (request) => {
  const { kind, script, model, dims, inputs, switches } = JSON.parse(request);
  const TYPES = {
    float32: Float32Array,
    int32: Int32Array,
    int64: BigInt64Array,
    uint8: Uint8Array,
  };
  const feeds = Object.entries(inputs).map(([name, { dataType, shape, data }]) => [
    name,
    { dataType, shape, data: new TYPES[dataType](Uint8Array.fromBase64(data).buffer) },
  ]);
  const loaders = {
    async module() {
      const loaded = await (await import(script)).load({ dims });
      return () => loaded.run(Object.fromEntries(feeds));
    },
    wasm: () => loaders.peer("wasm"),
    async peer(provider = { name: "webnn", deviceType: "cpu" }) {
      const ort = await import(script);
      ort.env.wasm.numThreads = navigator.hardwareConcurrency;
      const session = await ort.InferenceSession.create(model, {
        executionProviders: [provider],
        freeDimensionOverrides: dims,
      });
      const tensors = feeds.map(([name, { dataType, shape, data }]) => [
        name,
        new ort.Tensor(switches.includes(name) ? "bool" : dataType, data, shape),
      ]);
      return () => session.run(Object.fromEntries(tensors));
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
  return { first, each: times.sort((a, b) => a - b)[times.length >> 1] };
};
