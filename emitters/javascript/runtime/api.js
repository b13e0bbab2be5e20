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
 * @typedef {import("./webnn.js").WebnnOptions & import("./weights.js").WeightsOptions &
 *   import("./fallback.js").FallbackOptions & {dims?: Dims}
 * } LoadOptions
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
 * @param {object} parts those that only some modules hold
 * @param {typeof import("./model.js").Model} parts.Kind
 * @param {typeof import("./program.js").ProgramBackend} [parts.Program] if it has host steps
 * @param {typeof import("./fallback.js").FallbackBackend} [parts.Fallback]
 * @param {import("./onnx.js").OnnxGraph[]} [parts.onnxGraphs]
 */
export function apiFor(spec, files, { Kind, Program, Fallback, onnxGraphs = [] }) {
  /** @type {import("./fallback.js").Assemble} */
  const assemble = (backendOf) => (Program ? new Program(spec, backendOf) : backendOf(spec));

  /** @type {(weights: WeightsFile | null, options: LoadOptions, lease: Lease) => Backend} */
  function onWebnn(weights, options, lease) {
    // Stages share one budget, and borrow the context from their program.
    const shared = { ...options, bytesEach: new Map() };
    const loan = { context: lease.context, letGo() {} };
    return assemble((x) => new WebnnBackend(x, weights, shared, x === spec ? lease : loan));
  }

  /**
   * Downloads the weights. Where the sizes are known, it builds their graph meanwhile.
   * @param {LoadOptions} options
   */
  async function load(options = {}) {
    if (options.fallback && !Fallback) {
      throw new TypeError("This module has no fallback. Convert the model with --fallback.");
    }
    const lease = await useContext(options).catch((error) => {
      if (!options.fallback) throw error;
    });
    let model, weights;
    try {
      weights = files && (await WeightsFile.of(files, options));
      const webnn = lease ? onWebnn(weights, options, lease) : undefined;
      const fallback =
        options.fallback && Fallback && new Fallback(webnn, onnxGraphs, assemble, weights, options);
      model = new Kind(spec, /** @type {Backend} */ (fallback || webnn), weights);
      const canBuild = options.dims || !spec.dimensions.length;
      const work = Promise.all([
        weights?.downloaded(),
        fallback && !webnn && model.inTurn(() => fallback.takeOver(options.signal)),
        canBuild && model.prepare(options.dims),
      ]);
      await unlessAborted(work, options.signal);
      return model;
    } catch (error) {
      weights?.stop(error);
      if (model) model.destroy();
      else lease?.letGo();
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
