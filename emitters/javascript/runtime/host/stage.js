// The step that runs one graph, and what the other steps with graphs share with it.

import { zeros } from "../program.js";

/**
 * A graph's inputs by name. It learns each of `sizes` from a vector of that length.
 * @type {(inputs: Tensor[], options: {names: string[], sizes: number[]}) => Map<string, Tensor>}
 */
export function namedInputs(inputs, { names, sizes }) {
  const all = [...inputs, ...sizes.map((size) => zeros({ dataType: "uint8", shape: [size] }))];
  return new Map(names.map((name, i) => [name, all[i]]));
}

/** @type {HostStep} */
export function hostStage(inputs, options, scope) {
  return scope.call(options.body, namedInputs(inputs, options), options.places);
}
