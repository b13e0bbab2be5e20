// The back end that runs a model on ONNX Runtime Web. Its tensors stay in the page's memory.

import { ARRAY_TYPES, byteLengthOf, resized } from "./arrays.js";
import { blamingBackend } from "./failures.js";

const RUNTIME_QUEUE = Symbol.for("webnn-graph.onnxruntime");
const ERRORS_ONLY = 3;

/**
 * @typedef {any} Runtime the module `onnxruntime-web`
 * @typedef {{spec: ModelSpec, url: URL, digest: string, location: string, config: object}} OnnxGraph
 */

/**
 * The runtime keeps a call's files and state in globals, so all modules of a page take turns.
 * @template T
 * @param {() => Promise<T>} call
 * @returns {Promise<T>}
 */
function inRuntime(call) {
  const scope = /** @type {any} */ (globalThis);
  const result = Promise.resolve(scope[RUNTIME_QUEUE]).then(() => blamingBackend(call));
  scope[RUNTIME_QUEUE] = result.then(
    () => {},
    () => {},
  );
  return result;
}

/** @type {(tensor: HostTensor) => HostTensor & Kept} */
const keptInPage = (tensor) => ({ ...tensor, destroy() {} });

/** @implements {Backend} */
export class OnnxBackend {
  #runtime;
  #session;
  graphsBuilt = 0;

  /**
   * @param {ModelSpec} spec
   * @param {string} name of the execution provider
   * @param {Runtime} runtime
   * @param {any} [session] which a program lacks, as its stages have their own
   */
  constructor(spec, name, runtime, session) {
    this.spec = spec;
    this.name = name;
    this.#runtime = runtime;
    this.#session = session;
    if (session) this.graphsBuilt++;
  }

  /** @type {(graph: OnnxGraph, model: Uint8Array, weights: Uint8Array | undefined, runtime: Runtime, provider: string) => Promise<OnnxBackend>} */
  static async open({ spec, location, config }, model, weights, runtime, provider) {
    const options = {
      executionProviders: [provider],
      // This stops the reuse of buffers within a run. The default build of 1.31 uploads into one
      // before the GPU has read what it held, and gives wrong results.
      executionMode: provider === "webgpu" ? "parallel" : "sequential",
      externalData: weights ? [{ path: location, data: weights }] : [],
      extra: structuredClone(config), // which the runtime writes to
      logSeverityLevel: ERRORS_ONLY,
    };
    const session = await inRuntime(() => runtime.InferenceSession.create(model.slice(), options));
    return new OnnxBackend(spec, provider, runtime, session);
  }

  /** One session serves every size. */
  async prepare() {}

  /** @type {Backend["run"]} */
  async run(feeds, { dims, keep }) {
    const { inputs, outputs } = this.spec.ports(dims);
    const { inputNames, outputNames } = this.#session;
    const given = inputs
      .filter((port) => inputNames.includes(port.onnxName))
      .map((port) => [port.onnxName, this.#tensor(port, feeds.get(port.onnxName))]);
    const found = await inRuntime(() => this.#session.run(Object.fromEntries(given)));
    /** @type {Map<string, HostTensor>} */
    const results = new Map();
    outputs.forEach(({ onnxName, dataType, shape }, i) => {
      if (shape.includes(0)) return;
      const { buffer, byteOffset, length } = found[outputNames[i]].data;
      const data = new ARRAY_TYPES[dataType](buffer, byteOffset, length);
      const result = { dataType, shape, data };
      results.set(onnxName, keep.includes(onnxName) ? keptInPage(result) : result);
    });
    return results;
  }

  /**
   * An input that is left out is empty, or only its shape counts.
   * @type {(port: Port, input?: HostTensor | Kept) => unknown}
   */
  #tensor(port, input) {
    const data = input
      ? /** @type {HostTensor} */ (input).data
      : new ARRAY_TYPES[port.dataType](new ArrayBuffer(byteLengthOf(port)));
    const isTakenAway = this.#runtime.env.wasm.proxy; // to the runtime's worker
    return new this.#runtime.Tensor(port.dataType, isTakenAway ? data.slice() : data, port.shape);
  }

  /** @type {Backend["keep"]} */
  async keep(tensor) {
    return keptInPage(tensor);
  }

  /** @type {Backend["read"]} */
  async read(tensor) {
    const { dataType, shape, data } = /** @type {HostTensor & Kept} */ (tensor);
    return { dataType, shape, data: data.slice() };
  }

  /** @type {Backend["shortened"]} */
  shortened(tensor, shape) {
    return Object.assign(tensor, resized(/** @type {HostTensor & Kept} */ (tensor), shape));
  }

  release() {}

  destroy() {
    const session = this.#session;
    this.#session = undefined;
    if (session) inRuntime(() => session.release());
  }
}
