// The back end that runs a model on ONNX Runtime Web. Its tensors stay in the page's memory.

import { ARRAY_TYPES, byteLengthOf, resized } from "./arrays.js";
import { blamingBackend } from "./failures.js";

const RUNTIME_QUEUE = Symbol.for("webnn-graph.onnxruntime");
const ERRORS_ONLY = 3;
// The ONNX model `(uint8[4] x, float s, uint8 z) => (float[4] y) { y = DequantizeLinear(x, s, z) }`.
const PROBE =
  "CAg6YQogCgF4CgFzCgF6EgF5IhBEZXF1YW50aXplTGluZWFyOgASAXBaDwoBeBIKCggIAhIE" +
  "CgIIBFoLCgFzEgYKBAgBEgBaCwoBehIGCgQIAhIAYg8KAXkSCgoICAESBAoCCARCBAoAEA0=";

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

/**
 * Whether there is a real GPU, and the runtime computes correctly on it. The WebGPU kernels in
 * 1.31's default build fail this probe, and are silently wrong in float16, ArgMax and more.
 * @param {Runtime} runtime
 */
export async function canUseGpu({ InferenceSession, Tensor }) {
  const adapter = await globalThis.navigator?.gpu?.requestAdapter().catch(() => null);
  if (!adapter || adapter.info?.isFallbackAdapter) return false; // emulation is slower than wasm
  const probe = async () => {
    const model = Uint8Array.from(atob(PROBE), (x) => x.charCodeAt(0));
    const session = await InferenceSession.create(model, { executionProviders: ["webgpu"] });
    const x = new Tensor("uint8", [0, 1, 2, 3], [4]);
    const [s, z] = [new Tensor("float32", [1], []), new Tensor("uint8", [2], [])];
    const { y } = await session.run({ x, s, z }).finally(() => session.release());
    return String(y.data) === "-2,-1,0,1";
  };
  return inRuntime(probe).catch(() => false);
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
