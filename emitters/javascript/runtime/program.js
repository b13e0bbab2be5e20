// The back end that runs a program: host steps here, and each stage on a back end of its own.

import { ARRAY_TYPES, product, typedArray } from "./arrays.js";
import { dimsOf } from "./inputs.js";
import { checkedDims, hasResults, problemWith } from "./sizes.js";

/**
 * @param {Tensor | undefined} tensor
 * @returns {tensor is Kept}
 */
const isKept = (tensor) => tensor !== undefined && !("data" in tensor);

/** @implements {Backend} */
export class ProgramBackend {
  /** @type {Map<ModelSpec, Backend>} */
  #stages = new Map();
  #backendFor;
  /** @type {Backend} the one that ran last, which makes and reads tensors for all */
  #current;

  /**
   * @param {ModelSpec} spec
   * @param {(stage: ModelSpec) => Backend} backendFor
   */
  constructor(spec, backendFor) {
    this.spec = spec;
    this.#backendFor = backendFor;
    this.#current = this.stage(spec);
  }

  get name() {
    return this.#current.name;
  }

  get context() {
    return this.#current.context;
  }

  get graphsBuilt() {
    return [...this.#stages.values()].reduce((sum, x) => sum + x.graphsBuilt, 0);
  }

  /** @type {(spec: ModelSpec) => Backend} */
  stage(spec) {
    const backend = this.#stages.get(spec) ?? this.#backendFor(spec);
    this.#stages.set(spec, backend);
    return (this.#current = backend);
  }

  /**
   * Builds the stages that are sure to run, and whose sizes the inputs decide.
   * @param {RunRequest} request
   */
  async prepare({ dims }) {
    for (const { stage } of this.spec.program?.steps ?? []) {
      if (!stage?.dimensions.every((x) => x.name in dims)) continue;
      const own = checkedDims(stage, dims);
      if (hasResults(stage, own)) await this.stage(stage).prepare({ dims: own, keep: [] });
    }
  }

  /** @type {Backend["run"]} */
  async run(feeds, request) {
    const { inputs, outputs } = this.spec.ports(request.dims);
    const given = new Map(inputs.map((x) => [x.onnxName, feeds.get(x.onnxName) ?? zeros(x)]));
    const places = outputs.map((x) => (request.keep.includes(x.onnxName) ? "keep" : "host"));
    const scope = new Scope(this, { ...request, draws: new Map() });
    const results = new Map();
    try {
      const found = await scope.call(this.spec, given, places);
      for (const [i, tensor] of found.entries()) {
        // A caller must be free to release or change each result, so no two share a tensor.
        const isOwn = found.indexOf(tensor) === i && ![...given.values()].includes(tensor);
        const isWanted = places[i] === "keep" && !tensor.shape.includes(0);
        let result = isOwn && isWanted ? tensor : await scope.read(tensor);
        if (!isOwn && !isKept(result)) result = { ...result, data: result.data.slice() };
        if (isWanted && !isKept(result)) result = await this.keep(result);
        results.set(outputs[i].onnxName, result);
      }
      return results;
    } finally {
      scope.releaseAllBut([...results.values()]);
    }
  }

  /** @type {Backend["keep"]} */
  keep(tensor) {
    return this.#current.keep(tensor);
  }

  /** @type {Backend["read"]} */
  read(tensor) {
    return this.#current.read(tensor);
  }

  /** @type {Backend["shortened"]} */
  shortened(tensor, shape) {
    return this.#current.shortened(tensor, shape);
  }

  /** @type {Backend["release"]} */
  release(tensor) {
    for (const backend of this.#stages.values()) backend.release(tensor);
  }

  destroy() {
    for (const backend of this.#stages.values()) backend.destroy();
  }
}

/** @type {(descriptor: Descriptor) => HostTensor} */
export const zeros = ({ dataType, shape }) => ({
  dataType,
  shape,
  data: new ARRAY_TYPES[dataType](product(shape)),
});

/** What a step works with. It owns the device's tensors that its calls give. */
export class Scope {
  #backend;
  /** @type {Set<Kept>} */
  #owned = new Set();

  /**
   * @param {ProgramBackend} backend
   * @param {RunRequest & {draws: Map<string, number>}} request
   */
  constructor(backend, request) {
    this.#backend = backend;
    this.request = request;
  }

  /**
   * Gives `task` a scope of its own, and takes over the results.
   * @type {(given: (Tensor | undefined)[], task: (scope: Scope) => Tensor[] | Promise<Tensor[]>) => Promise<Tensor[]>}
   */
  async within(given, task) {
    const scope = new Scope(this.#backend, this.request);
    /** @type {Tensor[]} */
    let results = [];
    try {
      return (results = await task(scope));
    } finally {
      scope.releaseAllBut(results);
      for (const x of results) if (isKept(x) && !given.includes(x)) this.#owned.add(x);
    }
  }

  /** @param {(Tensor | undefined)[]} live */
  releaseAllBut(live) {
    for (const tensor of this.#owned) {
      if (!live.includes(tensor) && this.#owned.delete(tensor)) this.#backend.release(tensor);
    }
  }

  /** @type {(tensor: Tensor) => Promise<HostTensor>} */
  async read(tensor) {
    return isKept(tensor) ? this.#backend.read(tensor) : tensor;
  }

  /**
   * Runs a graph or a program. `places` says where each result is best left.
   * @type {(spec: ModelSpec, given: Map<string, Tensor>, places: Place[]) => Promise<Tensor[]>}
   */
  call(spec, given, places) {
    const isWhole = spec === this.#backend.spec;
    const shown = isWhole ? this.request.dims : dimsOf(spec, Object.fromEntries(given));
    const dims = checkedDims(spec, shown);
    return this.within([...given.values()], (scope) =>
      spec.program
        ? scope.#runSteps(spec.program, given, dims, places)
        : scope.#runStage(spec, given, dims, places),
    );
  }

  /** @type {(spec: ModelSpec, given: Map<string, Tensor>, dims: Dims, places: Place[]) => Promise<Tensor[]>} */
  async #runStage(spec, given, dims, places) {
    const { inputs, outputs } = spec.ports(dims);
    if (!hasResults(spec, dims)) return outputs.map(zeros);
    const feeds = new Map();
    for (const { onnxName, dataType } of inputs) {
      let tensor = /** @type {Tensor} */ (given.get(onnxName));
      // Legalization may have given a type a substitute in one stage and not in the next.
      if (tensor.dataType !== dataType) {
        const { shape, data } = await this.read(tensor);
        tensor = { dataType, shape, data: typedArray(dataType, data) };
      }
      feeds.set(onnxName, tensor);
    }
    /** @param {Place} place */
    const at = (place) => outputs.filter((_, i) => places[i] === place).map((x) => x.onnxName);
    const request = { ...this.request, dims, keep: at("keep"), pass: at("device") };
    const results = await this.#backend.stage(spec).run(feeds, request);
    const { logits = "", lastLogits } = spec.generation ?? {};
    const last = lastLogits && results.get(lastLogits); // all that `generate` asks for
    if (last) results.set(logits, last);
    return outputs.map((port) => results.get(port.onnxName) ?? zeros(port));
  }

  /** @type {(program: Program, given: Map<string, Tensor>, dims: Dims, places: Place[]) => Promise<Tensor[]>} */
  async #runSteps({ steps, results }, given, dims, places) {
    const live = new Map(given);
    /** @type {(operand: StepOperand) => Tensor} */
    const valueOf = (operand) => {
      if (typeof operand === "string") return /** @type {Tensor} */ (live.get(operand));
      const [dataType, shape, values] = operand(dims);
      return { dataType, shape, data: typedArray(dataType, values) };
    };
    for (const step of steps) {
      const inputs = step.inputs.map(valueOf);
      const wanted = step.outputs.map(([name, place]) => places[results.indexOf(name)] ?? place);
      for (const { name } of step.dimensions) dims[name] = 0; // until it has run
      const options = { ...step.options(dims), places: wanted };
      const outputs = await this.within(inputs, (scope) => step.run(inputs, options, scope));
      for (const { name, axes } of step.dimensions) {
        dims[name] = outputs[axes[0][0]].shape[axes[0][1]];
      }
      const problem = problemWith(step, dims);
      if (problem) throw new RangeError(`${step.label}: ${problem}`);
      step.outputs.forEach(([name], i) => live.set(name, outputs[i]));
      for (const name of step.last) live.delete(name);
      this.releaseAllBut([...live.values()]);
    }
    return results.map(valueOf);
  }
}
