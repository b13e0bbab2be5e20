// Rounds the inputs that the model has in float64, and refuses those whose rounding decides a
// result. `runtime/float64.py` does the same, and says how.

import { isSameShape } from "./arrays.js";
import { checkedRun, inputFor } from "./inputs.js";

const MOST_FLOAT32 = 2 ** 128 - 2 ** 104;
const ABSOLUTE = 1e-2;
const RELATIVE = 1e-3;

/** @typedef {import("./model.js").Model["run"]} Run */

/** @param {number} x */
const saturated = (x) => (isFinite(x) ? Math.max(-MOST_FLOAT32, Math.min(x, MOST_FLOAT32)) : x);

/**
 * The float32 that is next to `rounded`, on the side of `exact`.
 * @type {(rounded: number, exact: number) => number}
 */
function float32Beside(rounded, exact) {
  const number = Float32Array.of(rounded);
  new Int32Array(number.buffer)[0] += Math.abs(exact) > Math.abs(rounded) ? 1 : -1;
  return number[0];
}

/** @type {(a: HostTensor, b: HostTensor) => boolean} */
function areClose(a, b) {
  if (!isSameShape(a.shape, b.shape)) return false;
  if (!a.dataType.startsWith("float")) return a.data.every((x, i) => x === b.data[i]);
  const [first, second] = /** @type {Float32Array[]} */ ([a.data, b.data]);
  const largest = first.filter(isFinite).reduce((most, x) => Math.max(most, Math.abs(x)), 0);
  const tolerance = ABSOLUTE + RELATIVE * largest;
  return first.every((x, i) => Object.is(x, second[i]) || Math.abs(x - second[i]) <= tolerance);
}

/** @type {(run: Run, spec: GraphSpec, names: string[]) => Run} */
function checkingRounding(run, spec, names) {
  return async (inputs, options = {}) => {
    const { feeds, request } = checkedRun(spec, inputs, options);
    const copies = /** @type {Record<string, HostTensor>} */ (Object.fromEntries(feeds));
    const doubts = [];
    for (const port of spec.ports(request.dims).inputs) {
      const exact = names.includes(port.onnxName) && inputFor(inputs, port)?.data;
      if (!exact) continue;
      const rounded = Float32Array.from(exact, (x) => saturated(Number(x)));
      copies[port.onnxName].data = rounded;
      /** @type {(x: number, i: number) => boolean} */
      const isDoubtful = (x, i) => Math.fround(x * 2) % 1 === 0 && x != exact[i];
      const first = rounded.findIndex(isDoubtful);
      if (first < 0) continue;
      const data = rounded.map((x, i) => (isDoubtful(x, i) ? float32Beside(x, exact[i]) : x));
      doubts.push({ name: port.onnxName, data, example: exact[first] });
    }
    const trial = { dims: request.dims, seed: 0 };
    for (const { name, data, example } of doubts) {
      const beside = { ...copies, [name]: { ...copies[name], data } };
      const [a, b] = /** @type {Record<string, HostTensor>[]} */ (
        await Promise.all([run(copies, trial), run(beside, trial)])
      );
      const changed = Object.keys(a).find((key) => !areClose(a[key], b[key]));
      if (changed === undefined) continue;
      throw new RangeError(
        `The input "${name}" has values such as ${example}, which float32 rounds to ` +
          `${Math.fround(example)}, and that changes "${changed}". WebNN has no float64. ` +
          "Compute that step outside the model, or give a Float32Array to accept rounding.",
      );
    }
    return run(copies, request);
  };
}

/**
 * A module's functions, for a model whose inputs of these names are float64.
 * @param {ReturnType<typeof import("./api.js").apiFor>} api
 * @param {GraphSpec} spec
 * @param {string[]} names
 * @returns {typeof api}
 */
export const withFloat64Inputs = (api, spec, names) => ({
  ...api,
  run: checkingRounding(api.run, spec, names),
  async load(options) {
    const model = await api.load(options);
    return Object.assign(model, { run: checkingRounding(model.run.bind(model), spec, names) });
  },
});
