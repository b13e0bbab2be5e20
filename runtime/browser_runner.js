// What `Browser.run_each` evaluates. Tensors travel as base64, in lists of [name, tensor].
export default async (request) => {
  const [url, runs, options] = JSON.parse(request);
  const arrayType = (dataType) => {
    const name = dataType[0].toUpperCase() + dataType.slice(1);
    return globalThis[`${name}Array`] ?? globalThis[`Big${name}Array`];
  };
  const decode = ([name, { dataType, shape, data }]) => [
    name,
    { shape, data: new (arrayType(dataType))(Uint8Array.fromBase64(data).buffer) },
  ];
  const encode = ([name, x]) => [name, { ...x, data: new Uint8Array(x.data.buffer).toBase64() }];

  globalThis.context ??= await navigator.ml.createContext();
  const model = await (
    await import(url)
  ).load({ context: globalThis.context, maxGraphs: 1, ...options });
  try {
    const results = [];
    for (const inputs of runs) {
      const outputs = await model.run(Object.fromEntries(inputs.map(decode)), {
        seed: options.seed,
      });
      results.push(Object.entries(outputs).map(encode));
    }
    return JSON.stringify(results);
  } finally {
    await model.destroy();
  }
};
