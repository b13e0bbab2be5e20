// A model that generates text. It looks after its own caches, masks and positions.

import { product, typedArray } from "./arrays.js";
import { CHUNK } from "./capacities.js";
import { checkedInput, dimsOf, inputFor } from "./inputs.js";
import { Model } from "./model.js";
import { samplerFor } from "./sampling.js";
import { checkedDims, completedDims, problemWith } from "./sizes.js";

// A graph for chunks costs about as much to build as this many tokens take one by one.
const WORTH_CHUNKS = 96;

/**
 * @typedef {import("./sampling.js").Sampling & {
 *   maxTokens?: number, stopTokens?: Iterable<number | bigint>, signal?: AbortSignal,
 *   inputs?: import("./inputs.js").Inputs
 * }} GenerateOptions
 * @typedef {{tokens: number[], caches: Map<string, Kept>}} Memory what has been read
 */

export class LanguageModel extends Model {
  /** @type {Memory | undefined} of the latest generation */
  #memory;
  #promptTokens = 0;

  get #ports() {
    return /** @type {Generation} */ (this.spec.generation);
  }

  /**
   * The tokens that follow `tokens`, up to a stop token or the end of the model's context.
   * @param {Iterable<number | bigint>} tokens
   * @param {GenerateOptions} options
   */
  async *generate(tokens, options = {}) {
    const { maxTokens = Infinity, signal, inputs = {} } = options;
    const text = Array.from(tokens, Number);
    if (!text.length) throw new RangeError("The prompt has no tokens. Give at least one.");
    const context = this.#ports.context ?? Infinity;
    if (text.length > context) {
      throw new RangeError(`The prompt has ${text.length} tokens. Give at most ${context}.`);
    }
    const sample = samplerFor(options);
    const stops = new Set(Array.from(options.stopTokens ?? [], Number));
    const given = dimsOf(this.spec, inputs);
    const dims = checkedDims(this.spec, this.#dims(given, text.length - 1, 1));
    const further = this.#furtherInputs(inputs, dims);
    const end = Math.min(text.length + maxTokens, context + 1);
    const memory = this.#recall(further.size ? [] : text.slice(0, -1));
    /** @type {Kept[]} */
    const uploaded = [];
    try {
      for (const [name, input] of further) {
        if (!("data" in input) || !input.data.length) continue;
        further.set(name, (uploaded[uploaded.length] = await this.inTurn((x) => x.keep(input))));
      }
      const [first, later] = this.#chunksFor(text.length - memory.tokens.length);
      while (text.length < end) {
        signal?.throwIfAborted();
        const past = memory.tokens.length;
        const fresh = text.slice(past, past + (past ? later : first));
        const kept = past ? dimsOf(this.spec, Object.fromEntries(memory.caches)) : {};
        const sizes = this.#dims({ ...kept, ...given }, past, fresh.length);
        if (problemWith(this.spec, sizes)) return; // the context is full
        const request = { dims: sizes, textLength: text.length };
        const logits = await this.#read(fresh, memory, further, request);
        if (memory.tokens.length < text.length) continue;
        const token = sample(logits);
        if (stops.has(token)) return;
        text.push(token);
        yield token;
      }
    } finally {
      // Caches that depend on further inputs are of no use to another call.
      const stale = further.size ? memory : this.#memory;
      if (!further.size) this.#memory = memory;
      this.release(...uploaded, ...(stale?.caches.values() ?? []));
    }
  }

  /** @type {(given: Dims, past: number, count: number) => Dims} */
  #dims(given, past, count) {
    const free = this.spec.dimensions.filter((x) => !x.follows);
    const ones = Object.fromEntries(free.map((x) => [x.name, Math.max(x.min, 1)])); // a batch of one
    const { chunk, total } = this.#ports;
    const counted = { ...(chunk && { [chunk]: count }), ...(total && { [total]: past + count }) };
    return completedDims(this.spec, { ...ones, ...given, ...counted, [this.#ports.past]: past });
  }

  /** @type {(inputs: import("./inputs.js").Inputs, dims: Dims) => Map<string, HostTensor | Kept>} */
  #furtherInputs(inputs, dims) {
    const { tokens, mask, positions, caches, flag, fixed, states } = this.#ports;
    const fedBack = [...caches, ...fixed, ...states].map(([input]) => input);
    const owned = [tokens, mask, flag, ...positions, ...fedBack];
    const ports = this.spec.ports(dims).inputs.filter((x) => !x.isUnread);
    const others = ports.filter((port) => !owned.includes(port.onnxName));
    return new Map(others.map((x) => [x.onnxName, checkedInput(x, inputFor(inputs, x))]));
  }

  /**
   * Takes over the latest generation's caches, as far as they hold the start of `tokens`.
   * @param {number[]} tokens
   * @returns {Memory}
   */
  #recall(tokens) {
    const memory = this.#memory ?? { tokens: [], caches: new Map() };
    this.#memory = undefined;
    const differing = memory.tokens.findIndex((token, i) => token !== tokens[i]);
    // A state cannot be taken back.
    if (differing >= 0) memory.tokens.length = this.#ports.states.length ? 0 : differing;
    return memory;
  }

  /**
   * How many tokens to read in the first run, and in each later one.
   * @param {number} count the tokens of a prompt that are yet to be read
   */
  #chunksFor(count) {
    const { chunk, flag } = this.#ports;
    if (flag && chunk) return [count, 1]; // a merged decoder's two branches
    const most = this.spec.dimensions.find((x) => x.name === chunk)?.max ?? 1;
    this.#promptTokens += count;
    const isFree = this.backend !== "webnn" || !this.spec.padded; // or no dearer than one by one
    const size = isFree || this.#promptTokens > WORTH_CHUNKS ? Math.min(CHUNK, most) : 1;
    return [size, size];
  }

  /**
   * Adds tokens to the caches, and gives the logits after the last.
   * @param {number[]} fresh
   * @param {Memory} memory
   * @param {Map<string, HostTensor | Kept>} further
   * @param {Omit<RunRequest, "keep">} request
   */
  async #read(fresh, memory, further, request) {
    const { tokens, mask, positions, caches, logits, lastLogits, flag, fixed, states } =
      this.#ports;
    const past = memory.tokens.length;
    const feeds = new Map(further);
    const made = [...caches, ...states, ...(past ? [] : fixed)];
    const keep = made.map(([, output]) => output);
    const results = await this.inTurn((backend) => {
      for (const { onnxName: name, dataType, shape } of this.spec.ports(request.dims).inputs) {
        /** @param {unknown[]} values */
        const feed = (values) =>
          feeds.set(name, { dataType, shape, data: typedArray(dataType, values) });
        const blank = () => Array(product(shape)).fill(0);
        const cache = past && memory.caches.get(name);
        if (name === tokens) feed(fresh);
        else if (name === flag) feed([past > 0]);
        else if (name === mask) feed(blank().fill(1));
        else if (positions.includes(name)) feed(blank().map((_, i) => past + (i % fresh.length)));
        else if (cache) feeds.set(name, backend.shortened(cache, shape));
        else if (states.some(([input]) => input === name)) feed(blank());
      }
      return backend.run(feeds, { ...request, keep });
    });
    for (const [input, output] of made) {
      const old = memory.caches.get(input);
      if (old) this.release(old);
      memory.caches.set(input, /** @type {Kept} */ (results.get(output)));
    }
    memory.tokens.push(...fresh);
    const { data, shape } = /** @type {HostTensor} */ (
      results.get(lastLogits ?? logits) ?? results.get(logits)
    );
    return /** @type {ArrayLike<number>} */ (data.subarray(-shape[shape.length - 1]));
  }
}
