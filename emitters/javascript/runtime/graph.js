// Builds a WebNN graph.

import { blamingBackend } from "./failures.js";
import { adaptingBuilder, Limits } from "./limits.js";
import { orderingBuilder } from "./ordering.js";
import { Recorder } from "./recorder.js";

/**
 * @typedef {object} BuildOptions
 * @property {boolean} [compactWeights]
 * @property {boolean} [isForCaller] who makes the tensors, so that their types must stay
 * @typedef {MLGraph & Ports & {constantBytes: number}} BuiltGraph
 */

/**
 * WebNN takes no empty or unused tensors, so the result lists the ports to dispatch with.
 * @param {MLContext} context
 * @param {GraphSpec} spec
 * @param {Recorder["weights"]} weights
 * @param {Dims} dims
 * @param {BuildOptions} options
 * @param {string | null} [without] an output that is not wanted
 * @returns {Promise<BuiltGraph>}
 */
async function buildOnWebnn(context, spec, weights, dims, options, without) {
  const { inputs, outputs } = spec.ports(dims);
  const limits = new Limits(context);
  if (limits.lacksInt64 && spec.needsInt64) {
    throw new TypeError(`This browser has no int64, and ${spec.needsInt64} may not fit int32.`);
  }
  const recorder = new Recorder(inputs, weights, options, limits);
  const results = spec.define(recorder, dims);
  /** @type {Map<Port, import("./recorder.js").Step>} */
  const steps = new Map();
  outputs.forEach((port, i) => {
    const result = results[i];
    if (!result || port.onnxName === without) return;
    // Each output must be the result of an operator, and of its own.
    const isOwn = result.operands.length && results.indexOf(result) === i;
    steps.set(port, (!isOwn && recorder.reshape(result, port.shape)) || result);
  });
  if (!steps.size) throw new RangeError("At these sizes every output is empty.");
  recorder.checks.forEach(({ fault, failure }, i) => {
    const name = `check ${i}`;
    const own = recorder.reshape(fault, [1]) ?? fault;
    steps.set({ name, onnxName: name, dataType: "int32", shape: [1], failure }, own);
  });
  let builder = new MLGraphBuilder(context);
  if (limits.isTflite) builder = orderingBuilder(builder);
  if (!options.isForCaller) builder = adaptingBuilder(builder, limits);
  await recorder.replay(builder, [...steps.values()]);
  const graph = await builder.build(
    Object.fromEntries([...steps].map(([port, step]) => [port.name, step.result])),
  );
  weights?.built();
  return Object.assign(graph, {
    inputs: inputs.filter((port) => recorder.used.has(port)),
    outputs: [...steps.keys()],
    constantBytes: recorder.constantBytes,
  });
}

/** @type {typeof buildOnWebnn} */
export const build = (...args) => blamingBackend(() => buildOnWebnn(...args));
