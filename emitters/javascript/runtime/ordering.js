// Keeps TFLite from computing too much at once.
//
// It runs every operator that is ready before it changes between XNNPACK and its own kernels, and
// holds all their results in one block of memory. Beyond 2 GiB, the browser's process crashes.

import { product } from "./arrays.js";

const MANY_ELEMENTS = 2 ** 22;

/** @type {(x: MLOperand) => boolean} */
const isLarge = (x) => x.dataType?.startsWith("float") && product(x.shape) > MANY_ELEMENTS;

/**
 * An MLGraphBuilder that makes large results wait until they are needed.
 * @type {(builder: any) => MLGraphBuilder}
 */
export function orderingBuilder(builder) {
  /** @type {MLOperand | undefined} */
  let latestLarge;

  /**
   * `x` plus a zero that is computed from `earlier`, whatever that holds.
   * @type {(x: MLOperand, earlier: MLOperand) => MLOperand}
   */
  function after(x, earlier) {
    const [starts, sizes] = [0, 1].map((n) => earlier.shape.map(() => n));
    const first = builder.reshape(builder.slice(earlier, starts, sizes), []);
    return builder.add(x, builder.cast(builder.greater(first, first), x.dataType));
  }

  /** @type {(method: string, ...args: any[]) => any} */
  function call(method, ...args) {
    if (method === "lstm" || method === "gru") {
      // Each step makes its own copy of the weights, and those of constants are ready at once.
      const { initialHiddenState, initialCellState } = args[5] ?? {};
      const awaited = [args[0], initialHiddenState, initialCellState].filter(Boolean);
      for (const i of [1, 2]) args[i] = awaited.reduce(after, args[i]);
    }
    let result = builder[method](...args);
    if (method === "gather" && latestLarge && isLarge(result) && args[1].dataType !== "uint32") {
      result = builder.gather(...args.with(1, after(args[1], latestLarge)));
    }
    if (method !== "constant" && isLarge(result) && result.shape.length <= 5) latestLarge = result;
    return result;
  }

  return new Proxy(builder, { get: (_, method) => call.bind(null, String(method)) });
}
