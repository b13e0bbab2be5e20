// Runs a model on the first of WebNN, WebGPU and wasm that can.

import { useContext } from "./context.js";
import { checkDigest, sha256 } from "./digest.js";
import { fetchFile, shownUrl } from "./download.js";
import { BACKEND_FAILURES } from "./failures.js";
import { canUseGpu, OnnxBackend } from "./onnx.js";
import { findStored, store } from "./store.js";

/**
 * @typedef {import("./onnx.js").OnnxGraph} OnnxGraph
 * @typedef {object} FallbackOptions
 * @property {() => Promise<any>} [fallback] imports ONNX Runtime Web
 * @property {boolean | string} [cache]
 * @typedef {(backendOf: (spec: ModelSpec) => Backend) => Backend} Assemble joins a model's stages
 */

/**
 * A graph's file, which is checked and stored as the weights are.
 * @type {(graph: OnnxGraph, options: FallbackOptions, signal?: AbortSignal) => Promise<Uint8Array>}
 */
async function graphFile({ url, digest }, { cache = true }, signal) {
  const isStored = cache && url.protocol !== "data:";
  const found = isStored && (await findStored(digest));
  if (found) return new Uint8Array(await found.content.arrayBuffer());
  const bytes = await fetchFile(url, signal);
  if (crypto.subtle) checkDigest(shownUrl(url), await sha256(bytes), digest);
  if (isStored) await store(digest, bytes.length, [bytes].values(), { tensors: {} }, [url.href]);
  return bytes;
}

/** @implements {Backend} */
export class FallbackBackend {
  /** @type {Backend} */
  #current;
  /** It still reads what it has kept, after another has taken over. */
  #webnn;
  /** @type {{letGo(): void} | undefined} */
  #lease;
  /** @type {Map<ModelSpec, Backend>} those of the runtime, whether they have run or not */
  #stages = new Map();
  #graphs;
  #assemble;
  #weights;
  #options;

  /**
   * Without `webnn`, call `takeOver` first.
   * @param {Backend | undefined} webnn
   * @param {OnnxGraph[]} graphs
   * @param {Assemble} assemble
   * @param {import("./weights.js").WeightsFile | null} weights
   * @param {FallbackOptions} options
   */
  constructor(webnn, graphs, assemble, weights, options) {
    this.#current = this.#webnn = /** @type {Backend} */ (webnn);
    this.#graphs = graphs;
    this.#assemble = assemble;
    this.#weights = weights;
    this.#options = options;
  }

  get name() {
    return this.#current.name;
  }

  get context() {
    return this.#current.context;
  }

  get graphsBuilt() {
    return this.#current.graphsBuilt;
  }

  /**
   * Moves on to the next back end. If that fails, the present one stays.
   * @param {AbortSignal} [signal]
   */
  async takeOver(signal) {
    const old = this.#current;
    if (old) await this.#weights?.downloaded(); // or else the network is what failed
    const [imported, models, weights] = await Promise.all([
      this.#options.fallback?.(),
      Promise.all(this.#graphs.map((x) => graphFile(x, this.#options, signal))),
      this.#weights?.downloaded().then(() => this.#weights?.read()),
    ]);
    const runtime = imported?.InferenceSession ? imported : imported?.default;
    if (!runtime?.InferenceSession) {
      throw new TypeError('The option `fallback` must be () => import("onnxruntime-web/webgpu").');
    }
    /** @param {string} provider */
    const open = async (provider) => {
      /** @type {Map<ModelSpec, Backend>} */
      const stages = new Map();
      try {
        for (const [i, graph] of this.#graphs.entries()) {
          stages.set(
            graph.spec,
            await OnnxBackend.open(graph, models[i], weights, runtime, provider),
          );
        }
      } catch (error) {
        for (const stage of stages.values()) stage.destroy();
        throw error;
      }
      return { stages, provider };
    };
    const triesGpu = old === this.#webnn && (await canUseGpu(runtime));
    const { stages, provider } = await (triesGpu
      ? open("webgpu").catch(() => open("wasm"))
      : open("wasm"));
    const next = this.#assemble((x) => stages.get(x) ?? new OnnxBackend(x, provider, runtime));
    if (old?.context) this.#lease = await useContext({ context: old.context });
    this.#weights?.built();
    this.#free();
    [this.#current, this.#stages] = [next, stages];
  }

  #free() {
    for (const backend of [this.#current, ...this.#stages.values()]) backend?.destroy();
  }

  /**
   * @template T
   * @param {() => Promise<T>} attempt
   */
  async #onAnyBackend(attempt) {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (this.name === "wasm" || !BACKEND_FAILURES.has(/** @type {Error} */ (error)))
          throw error;
        await this.takeOver();
      }
    }
  }

  /** @type {Backend["prepare"]} */
  prepare(request) {
    return this.#onAnyBackend(() => this.#current.prepare(request));
  }

  /** @type {Backend["run"]} */
  run(feeds, request) {
    return this.#onAnyBackend(async () => {
      const readable = new Map(feeds);
      for (const [name, x] of feeds) {
        if (!("data" in x) && this.#current !== this.#webnn) readable.set(name, await this.read(x));
      }
      return this.#current.run(readable, request);
    });
  }

  /** @param {Kept} tensor */
  #ownerOf(tensor) {
    return "data" in tensor ? this.#current : this.#webnn;
  }

  /** @type {Backend["keep"]} */
  keep(tensor) {
    return this.#current.keep(tensor);
  }

  /** @type {Backend["read"]} */
  read(tensor) {
    return this.#ownerOf(tensor).read(tensor);
  }

  /** @type {Backend["shortened"]} */
  shortened(tensor, shape) {
    return this.#ownerOf(tensor).shortened(tensor, shape);
  }

  /** @type {Backend["release"]} */
  release(tensor) {
    this.#ownerOf(tensor).release(tensor);
  }

  destroy() {
    this.#free();
    this.#lease?.letGo();
    this.#weights = null;
  }
}
