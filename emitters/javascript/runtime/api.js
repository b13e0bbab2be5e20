// The functions that a module exports.

import { useContext } from "./context.js";
import { build } from "./graph.js";
import { checkedRun } from "./inputs.js";
import { Model } from "./model.js";
import { checkedDims } from "./sizes.js";
import { WebnnBackend } from "./webnn.js";
import { WeightsFile } from "./weights.js";

/**
 * @typedef {import("./webnn.js").WebnnOptions & {
 *   dims?: Dims, weightsUrl?: string | URL, manifestUrl?: string | URL, onProgress?: any
 * }} LoadOptions
 */

/**
 * @param {ModelSpec} spec
 * @param {{weights: URL, manifest: URL} | null} files where the weights are, unless inline
 * @param {typeof Model} Kind
 */
export function apiFor(spec, files, Kind = Model) {
  /**
   * Downloads the weights. Where the sizes are known, it builds their graph meanwhile.
   * @param {LoadOptions} options
   */
  async function load(options = {}) {
    const lease = await useContext(options);
    let model;
    try {
      const weights =
        files &&
        (await WeightsFile.open(
          options.weightsUrl ?? files.weights,
          options.manifestUrl ?? files.manifest,
          options,
        ));
      model = new Kind(spec, new WebnnBackend(spec, weights, options, lease), weights);
      const canBuild = options.dims || !spec.dimensions.length;
      await Promise.all([weights?.downloaded(), canBuild && model.prepare(options.dims)]);
      return model;
    } catch (error) {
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
    buildGraph: async (context, weights, dims, options = {}) =>
      build(context, spec, weights, checkedDims(spec, dims), { ...options, isForCaller: true }),
  };
}
