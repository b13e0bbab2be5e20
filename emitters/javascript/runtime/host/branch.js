// If.

import { namedInputs } from "./stage.js";

/** @type {HostStep} */
export async function hostBranch(inputs, options, scope) {
  const [isTrue] = (await scope.read(inputs[0])).data;
  const chosen = isTrue ? options.body : options.otherwise;
  return scope.call(chosen, namedInputs(inputs, options), options.places);
}
