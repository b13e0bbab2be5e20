// The back end that runs a model on the browser's WebNN.

import { isSameShape } from "./arrays.js";
import { useContext } from "./context.js";
import { Graphs } from "./graphs.js";
import { Tensors, withShape } from "./tensors.js";

/** @typedef {Parameters<typeof useContext>[0] & import("./graphs.js").Budget} WebnnOptions */

/** @implements {Backend} */
export class WebnnBackend {
  name = "webnn";
  #options;
  #graphs;
  #lease;
  #tensors;
  /** @type {string | undefined} why the context was lost */
  #loss;
  /** @type {WeakSet<Kept>} */
  #lent = new WeakSet();

  /**
   * @param {ModelSpec} spec
   * @param {Graphs["weights"]} weights
   * @param {WebnnOptions} options
   * @param {Awaited<ReturnType<typeof useContext>>} lease
   */
  constructor(spec, weights, options, lease) {
    this.spec = spec;
    this.#options = options;
    this.#graphs = new Graphs(spec, weights, options);
    this.#lease = lease;
    this.#tensors = this.#watched(lease.context);
  }

  get context() {
    return this.#lease.context;
  }

  get graphsBuilt() {
    return this.#graphs.built;
  }

  /** @param {MLContext} context */
  #watched(context) {
    context.lost.then(({ message }) => (this.#loss = message));
    return new Tensors(context);
  }

  async #recover() {
    if (this.#options.context) {
      throw new Error(`The context is lost (${this.#loss}). Load the model with a new one.`);
    }
    this.#lease = await useContext(this.#options);
    this.#loss = undefined;
    this.#graphs.shrink(0);
    this.#tensors = this.#watched(this.context);
    this.#lent = new WeakSet();
  }

  /** @param {RunRequest} request */
  async prepare(request) {
    if (this.#loss !== undefined) await this.#recover();
    return this.#graphs.sessionFor(this.context, request);
  }

  /** @type {Backend["run"]} */
  async run(feeds, request) {
    const session = await this.prepare(request);
    const { graph } = session;
    const start = performance.now();
    const padding = (session.isPadded && this.spec.padded?.padding) || [];
    const shapes = new Map(this.spec.ports(request.dims).outputs.map((x) => [x.onnxName, x.shape]));
    /** @type {Map<string, HostTensor | Kept>} */
    const given = new Map(feeds);
    for (const { name, input } of padding) {
      given.set(input, { dataType: "int32", shape: [1], data: Int32Array.of(request.dims[name]) });
    }

    // A padded cache cannot be read, or its padding could be taken for data.
    const isKeptPadded = (/** @type {Port} */ { onnxName }) =>
      request.keep.includes(onnxName) && padding.some((x) => x.caches.includes(onnxName));
    const [inputs, outputs] = await Promise.all([
      Promise.all(graph.inputs.map((port) => this.#bind(given.get(port.onnxName), port))),
      Promise.all(graph.outputs.map((port) => this.#tensors.take(port, !isKeptPadded(port)))),
    ]);
    /** @type {(ports: Port[], tensors: MLTensor[]) => Record<string, MLTensor>} */
    const named = (ports, tensors) => Object.fromEntries(ports.map((x, i) => [x.name, tensors[i]]));
    this.context.dispatch(graph, named(graph.inputs, inputs), named(graph.outputs, outputs));
    inputs.forEach((tensor, i) => {
      if (tensor !== given.get(graph.inputs[i].onnxName)) this.#tensors.giveBack(tensor);
    });

    /** @type {[string, HostTensor | Kept][]} */
    const results = await Promise.all(
      graph.outputs.map(async (port, i) => {
        const tensor = withShape(outputs[i], shapes.get(port.onnxName) ?? port.shape);
        return [port.onnxName, await this.#handOver(tensor, port, request)];
      }),
    );
    if (results.some(([, result]) => "data" in result)) {
      session.runTime = Math.min(session.runTime ?? Infinity, performance.now() - start);
    }
    const failed = graph.outputs.find(
      (port, i) => port.failure && /** @type {HostTensor} */ (results[i][1]).data[0],
    );
    if (!failed) return new Map(results);
    for (const [, result] of results) if (!("data" in result)) this.release(result);
    throw new RangeError(failed.failure);
  }

  /**
   * An input that is left out is empty, so all of it is padding.
   * @type {(input: HostTensor | Kept | undefined, port: Port) => Promise<MLTensor>}
   */
  #bind(input, port) {
    if (!input) return this.#tensors.take(port);
    return this.#tensors.fitted(/** @type {HostTensor | MLTensor} */ (input), port);
  }

  /** @type {(tensor: MLTensor, port: Port, request: RunRequest) => Promise<HostTensor | Kept>} */
  async #handOver(tensor, port, { keep, pass }) {
    const isKept = keep.includes(port.onnxName) && !tensor.shape.includes(0);
    const isPassed = pass?.includes(port.onnxName) && !tensor.shape.includes(0);
    if (!tensor.readable || isPassed || (isKept && isSameShape(tensor.shape, port.shape))) {
      return this.#lend(tensor);
    }
    const result = isKept
      ? this.#lend(await this.#tensors.copied(tensor, tensor))
      : await this.#tensors.read(tensor);
    this.#tensors.giveBack(tensor);
    return result;
  }

  /** @param {MLTensor} tensor */
  #lend(tensor) {
    this.#lent.add(tensor);
    return tensor;
  }

  /** @type {Backend["keep"]} */
  async keep(tensor) {
    return this.#lend(await this.#tensors.fitted(tensor, tensor));
  }

  /** @type {Backend["read"]} */
  async read(kept) {
    const tensor = /** @type {MLTensor} */ (kept);
    if (tensor.readable) return this.#tensors.read(tensor);
    const copy = await this.#tensors.copied(tensor, tensor);
    return this.#tensors.read(copy).finally(() => copy.destroy());
  }

  /** @type {Backend["shortened"]} */
  shortened(tensor, shape) {
    return withShape(/** @type {MLTensor} */ (tensor), shape);
  }

  /** @type {Backend["release"]} */
  release(tensor) {
    if (this.#lent.delete(tensor)) this.#tensors.giveBack(/** @type {MLTensor} */ (tensor));
  }

  destroy() {
    this.#graphs.shrink(0);
    this.#tensors.clear();
    this.#lease.letGo();
  }
}
