// The graphs that have been built for a model, within a budget.

import { Planner } from "./capacities.js";
import { build } from "./graph.js";

const MOST_GRAPHS = 4;
const MOST_BYTES = 1.25 * 2 ** 30;
const IDLE_RUNS = 32; // after which a graph may make way for a tighter one

/**
 * @typedef {import("./capacities.js").Built & {
 *   graph: import("./graph.js").BuiltGraph, isForGeneration: boolean, lastRun: number
 * }} Session
 * @typedef {import("./graph.js").BuildOptions & {
 *   maxGraphs?: number, maxBytes?: number, bytesEach?: Map<Graphs, number>
 * }} Budget
 */

export class Graphs {
  /** @type {Session[]} */
  #sessions = [];
  #runs = 0;
  #buildTime = 0;
  /** @type {Map<Graphs, number>} what one graph of each stage holds; all get the same room */
  #bytesEach;
  built = 0;

  /**
   * @param {ModelSpec} spec
   * @param {import("./recorder.js").Recorder["weights"]} weights
   * @param {Budget} options
   */
  constructor(spec, weights, options) {
    this.spec = spec;
    this.weights = weights;
    this.options = options;
    this.#bytesEach = options.bytesEach ?? new Map();
    this.planner = new Planner(spec);
  }

  /** How many graphs may live at once. */
  get #room() {
    const { maxGraphs = MOST_GRAPHS, maxBytes = MOST_BYTES } = this.options;
    const bytes = [...this.#bytesEach.values()].reduce((a, b) => a + b, 0);
    return Math.max(1, Math.min(maxGraphs, Math.floor(maxBytes / (bytes || 1))));
  }

  /**
   * The graph to run in, which is built if need be.
   * @param {MLContext} context
   * @param {RunRequest} request
   */
  async sessionFor(context, request) {
    const { planner } = this;
    const isForGeneration = request.textLength !== undefined;
    const usable = this.#sessions.filter((x) => x.isForGeneration === isForGeneration);
    planner.see(request.dims);
    let session = planner.fitting(usable, request.dims);
    let plan;
    if (!session) plan = planner.roomier(this.#sessions, request, this.#buildTime);
    else if (planner.isDecoding(request) || this.#hasSpareRoom(session)) {
      plan = planner.tighter(session, request, this.#buildTime);
    }
    if (plan) session = await this.#build(context, plan, isForGeneration);
    return Object.assign(/** @type {Session} */ (session), { lastRun: ++this.#runs });
  }

  /**
   * Whether another graph can be built, and no graph that is in use must go for it.
   * @param {Session} current
   */
  #hasSpareRoom(current) {
    const inUse = this.#sessions.filter((x) => x === current || this.#runs - x.lastRun < IDLE_RUNS);
    return inUse.length < this.#room;
  }

  /** @type {(context: MLContext, plan: import("./capacities.js").Plan, isForGeneration: boolean) => Promise<Session>} */
  async #build(context, plan, isForGeneration) {
    this.shrink(this.#room - 1);
    const { padded, generation } = this.spec;
    const spec = plan.isPadded && padded ? padded : this.spec;
    const hasChoice = spec === padded && generation?.lastLogits;
    const without = hasChoice ? generation[isForGeneration ? "logits" : "lastLogits"] : null;
    const start = performance.now();
    const graph = await build(context, spec, this.weights, plan.dims, this.options, without);
    // The least, as a build may have waited for the download.
    this.#buildTime = Math.min(this.#buildTime || Infinity, performance.now() - start);
    this.#bytesEach.set(this, graph.constantBytes);
    this.built++;
    const session = { ...plan, graph, isForGeneration, lastRun: this.#runs };
    this.#sessions.push(session);
    return session;
  }

  /**
   * Destroys the graphs that have been idle the longest.
   * @param {number} count how many may stay
   */
  shrink(count) {
    this.#sessions.sort((a, b) => b.lastRun - a.lastRun);
    for (const { graph } of this.#sessions.splice(count)) graph.destroy();
  }
}
