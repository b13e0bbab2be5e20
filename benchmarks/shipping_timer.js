// What benchmarks/shipping.py evaluates. Each opener gives a function that runs the model.

import { decoded, mapValues, median } from "./tensors.js";

const SECONDS = 4;

async function openModule({ module, runtime, inputs, webnn }) {
  const model = await (await import(module)).load({ fallback: () => import(runtime) });
  if ((model.backend === "webnn") !== webnn) throw new Error(`It runs on ${model.backend}.`);
  const feeds = mapValues(inputs, decoded);
  return { run: () => model.run(feeds), stored: () => model.weights.stored() };
}

async function openPeer({ peer, runtime, inputs }) {
  const ort = await import(runtime);
  const session = await ort.InferenceSession.create(peer);
  const typeOf = (name) => session.inputMetadata.find((x) => x.name === name).type;
  const feeds = mapValues(
    inputs,
    (x, name) => new ort.Tensor(typeOf(name), decoded(x).data, x.shape),
  );
  return { run: () => session.run(feeds) };
}

/** Milliseconds from the first import to the first result. */
export async function firstResult(request) {
  const start = performance.now();
  const { run, stored } = await (request.module ? openModule : openPeer)(request);
  await run();
  const time = performance.now() - start;
  await stored?.();
  return time;
}

/** The median times of runs that take turns, and the first output's relative difference. */
export async function speeds(request) {
  const sides = [];
  for (const i of request.order) sides[i] = await [openModule, openPeer][i](request);
  await sides[0].stored();
  const [ours, theirs] = [await sides[0].run(), await sides[1].run()];
  const [name] = Object.keys(ours);
  const peak = (values) => values.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
  const differences = ours[name].data.map((x, i) => x - theirs[name].data[i]);

  const times = [[], []];
  const end = performance.now() + SECONDS * 1000;
  while (times[0].length < 5 || performance.now() < end) {
    for (const [i, { run }] of sides.entries()) {
      const start = performance.now();
      await run();
      times[i].push(performance.now() - start);
    }
  }
  return [...times.map(median), peak(differences) / peak(theirs[name].data)];
}
