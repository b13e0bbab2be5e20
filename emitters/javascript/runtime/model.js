// What `load` gives: a model on some back end, which takes its calls in turn.

import { ARRAY_TYPES } from "./arrays.js";
import { InputCopies } from "./copies.js";
import { checkedRun } from "./inputs.js";
import { checkedDims, hasResults } from "./sizes.js";

export class Model {
  #backend;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();
  #isDestroyed = false;
  #copies = new InputCopies();

  /**
   * @param {ModelSpec} spec
   * @param {Backend} backend
   * @param {import("./recorder.js").Recorder["weights"]} weights
   */
  constructor(spec, backend, weights) {
    this.spec = spec;
    this.#backend = backend;
    this.weights = weights;
  }

  get backend() {
    return this.#backend.name;
  }

  get context() {
    return this.#backend.context;
  }

  get graphsBuilt() {
    return this.#backend.graphsBuilt;
  }

  /**
   * Builds a graph for these sizes ahead of their first run.
   * @param {Dims} [given]
   */
  async prepare(given) {
    const dims = checkedDims(this.spec, given);
    if (hasResults(this.spec, dims))
      await this.inTurn((backend) => backend.prepare({ dims, keep: [] }));
  }

  /**
   * The inputs are copied before this returns.
   * @param {import("./inputs.js").Inputs} inputs
   * @param {Partial<RunRequest>} [options]
   */
  async run(inputs, options = {}) {
    const { feeds, request } = checkedRun(this.spec, inputs, options, this.#copies.copy);
    const results = await this.inTurn((backend) =>
      hasResults(this.spec, request.dims) ? backend.run(feeds, request) : undefined,
    );
    this.#copies.giveBack(feeds);
    /** @param {Port} port */
    const resultOf = ({ onnxName, dataType, shape }) =>
      results?.get(onnxName) ?? { dataType, shape, data: new ARRAY_TYPES[dataType](0) };
    const { outputs } = this.spec.ports(request.dims);
    return Object.fromEntries(outputs.map((port) => [port.onnxName, resultOf(port)]));
  }

  /**
   * The elements of a kept output.
   * @param {Kept | HostTensor} tensor
   */
  read(tensor) {
    return this.inTurn((backend) => ("destroy" in tensor ? backend.read(tensor) : tensor));
  }

  /**
   * Hands back outputs that were kept on the device, for later runs to write to.
   * @param {Kept[]} tensors
   */
  async release(...tensors) {
    await (this.#queue = this.#queue.then(() => {
      if (!this.#isDestroyed) for (const tensor of tensors) this.#backend.release(tensor);
    }));
  }

  /** Frees the graphs, their tensors, the weights and the context. */
  async destroy() {
    await (this.#queue = this.#queue.then(() => {
      if (!this.#isDestroyed) this.#backend.destroy();
      this.#isDestroyed = true;
      this.#copies.clear();
      this.weights?.free();
      this.weights = null;
    }));
  }

  /**
   * @template T
   * @param {(backend: Backend) => T} task
   * @returns {Promise<Awaited<T>>}
   */
  inTurn(task) {
    const result = this.#queue.then(() => {
      if (this.#isDestroyed) throw new Error("The model was destroyed. Load it again.");
      return task(this.#backend);
    });
    this.#queue = result.catch(() => {});
    return /** @type {Promise<Awaited<T>>} */ (result);
  }
}
