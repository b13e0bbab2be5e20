// The functions that a module exports.

import { useContext } from "./context.js";
import { build } from "./graph.js";
import { checkedRun } from "./inputs.js";
import { checkedDims } from "./sizes.js";
import { WebnnBackend } from "./webnn.js";
import { WeightsFile } from "./weights.js";

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {Awaited<ReturnType<typeof useContext>>} Lease
 * @typedef {import("./webnn.js").WebnnOptions & import("./weights.js").WeightsOptions & {
 *   dims?: Dims
 * }} LoadOptions
 */

/** @type {(work: Promise<unknown>, signal?: AbortSignal) => Promise<unknown>} */
const unlessAborted = (work, signal) =>
  new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
    signal?.throwIfAborted();
  });

/**
 * @param {ModelSpec} spec
 * @param {import("./weights.js").Files | null} files where the weights are, unless inline
 * @param {typeof import("./model.js").Model} Kind
 * @param {typeof import("./program.js").ProgramBackend} [Program] if the model has host steps
 */
export function apiFor(spec, files, Kind, Program) {
  /** @type {(weights: WeightsFile | null, options: LoadOptions, lease: Lease) => Backend} */
  function backendFor(weights, options, lease) {
    if (!Program) return new WebnnBackend(spec, weights, options, lease);
    // The stages share one budget, and borrow the context from the program.
    const shared = { ...options, bytesEach: new Map() };
    const loan = { context: lease.context, letGo() {} };
    return new Program(
      spec,
      (x) => new WebnnBackend(x, weights, shared, x === spec ? lease : loan),
    );
  }

  /**
   * Downloads the weights. Where the sizes are known, it builds their graph meanwhile.
   * @param {LoadOptions} options
   */
  async function load(options = {}) {
    const lease = await useContext(options);
    let model, weights;
    try {
      weights = files && (await WeightsFile.of(files, options));
      model = new Kind(spec, backendFor(weights, options, lease), weights);
      const canBuild = options.dims || !spec.dimensions.length;
      const work = Promise.all([weights?.downloaded(), canBuild && model.prepare(options.dims)]);
      await unlessAborted(work, options.signal);
      return model;
    } catch (error) {
      weights?.stop(error);
      if (model) model.destroy();
      else lease.letGo();
      throw error;
    }
  }

  /** @type {Promise<Model> | undefined} */
  let loaded;

  return {
    load,

    /**
     * Runs the model, which the first call loads with the default options.
     * @type {Model["run"]}
     */
    async run(inputs, options = {}) {
      const { feeds, request } = checkedRun(spec, inputs, options); // copies them before the wait
      loaded ??= load().catch((error) => {
        loaded = undefined;
        throw error;
      });
      return (await loaded).run(Object.fromEntries(feeds), request);
    },

    /** @param {Dims} [dims] */
    describe: (dims) => spec.ports(checkedDims(spec, dims)),

    /** @type {(context: MLContext, weights?: WeightsFile, dims?: Dims, options?: {}) => Promise<MLGraph>} */
    async buildGraph(context, weights, dims, options = {}) {
      const sizes = checkedDims(spec, dims);
      const built = build(context, spec, weights, sizes, { ...options, isForCaller: true });
      // If the weights are not this module's, that is the error to report.
      const [check] = await Promise.allSettled([weights?.check(files?.digest), built]);
      if (check.status === "fulfilled") return built;
      built.then(
        (graph) => graph.destroy(),
        () => {},
      );
      throw check.reason;
    },
  };
}
