// Chooses the sizes to build graphs for. A build costs as much as dozens of runs.

import { completedDims, problemWith } from "./sizes.js";

const HEADROOM = 2; // of a size that has outgrown every graph
const CACHE_STEP = 64;
const LEAST_CACHE_ROOM = 192;
const MOST_CACHE_ROOM = 512; // beyond it, empty slots cost more than a later build
const FURTHEST_SEARCH = 512; // for a capacity that meets the model's constraints
export const CHUNK = 64; // tokens of a prompt that `generate` feeds in one run
const RELUCTANCE = 4; // by which each tighter graph must save more than the one before
const EXPECTED_TOKENS = 32; // after the first that is decoded

/**
 * What to build: the model's own graph at exact sizes, or the padded one at some capacities.
 * @typedef {{isPadded: boolean, dims: Dims}} Plan
 * @typedef {Plan & {runTime?: number}} Built
 */

/** @param {Plan} plan */
export const keyOf = ({ isPadded, dims }) => `${isPadded} ${Object.values(dims)}`;

/**
 * The next of 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on.
 * @param {number} size
 */
function rung(size) {
  const power = 2 ** Math.ceil(Math.log2(Math.max(size, 1)));
  return power > 2 && size <= power * 0.75 ? power * 0.75 : power;
}

/** @param {number} extent */
function cacheCapacity(extent) {
  const room = Math.min(Math.max(LEAST_CACHE_ROOM, extent / 2), MOST_CACHE_ROOM);
  return Math.ceil((extent + room) / CACHE_STEP) * CACHE_STEP;
}

/**
 * The first size gets an exact graph, and a size that fits no graph gets a roomy one. A tighter
 * graph is built once the time that it would have saved has reached what a build costs.
 */
export class Planner {
  /** @type {Map<string, {least: number, most: number}>} the extents seen, by dimension */
  #seen = new Map();
  /** @type {Map<string, number>} the time that each plan would have saved */
  #savings = new Map();
  /** The exact plan of the latest run. */
  #latest = "";
  /** How many builds' time the next tighter graph must save. */
  #price = 1;

  /** @param {ModelSpec} spec */
  constructor(spec) {
    this.spec = spec;
    this.padding = spec.padded?.padding ?? [];
  }

  get #padded() {
    return /** @type {PaddedSpec} */ (this.spec.padded);
  }

  /**
   * The quickest of the graphs that take these sizes.
   * @template {Plan} T
   * @param {T[]} built
   * @param {Dims} dims
   * @returns {T | undefined}
   */
  fitting(built, dims) {
    const key = keyOf({ isPadded: false, dims });
    const roomy = built.filter((plan) => plan.isPadded && this.#holds(plan.dims, dims));
    roomy.sort((a, b) => this.#padded.work(a.dims) - this.#padded.work(b.dims));
    return built.find((plan) => keyOf(plan) === key) ?? roomy[0];
  }

  /** @type {(capacities: Dims, dims: Dims) => boolean} */
  #holds(capacities, dims) {
    return (
      this.padding.every((x) => x.extent(dims) <= capacities[x.capacity]) &&
      Object.keys(capacities).every((x) => !Object.hasOwn(dims, x) || dims[x] === capacities[x])
    );
  }

  /**
   * Takes note of a run's sizes.
   * @param {Dims} dims
   */
  see(dims) {
    for (const { name, extent } of this.padding) {
      const size = extent(dims);
      const { least, most } = this.#seen.get(name) ?? { least: size, most: size };
      this.#seen.set(name, { least: Math.min(least, size), most: Math.max(most, size) });
    }
  }

  /**
   * The largest extent seen, of a dimension that has had several.
   * @param {PaddedDimension} dimension
   */
  #peakOf({ name }) {
    const seen = this.#seen.get(name);
    return seen && seen.least < seen.most ? seen.most : undefined;
  }

  /**
   * Whether the caller feeds caches back.
   * @param {RunRequest} request
   */
  #isLooping({ keep }) {
    return this.padding.some((x) =>
      x.caches.some((name) => this.#peakOf(x) || keep.includes(name)),
    );
  }

  /**
   * Whether the run adds one token to caches that are fed back, so that more like it will follow.
   * @param {RunRequest} request
   */
  isDecoding(request) {
    const { dims } = request;
    const isStep = this.padding.some((x) => x.caches.length && x.extent(dims) === dims[x.name] + 1);
    return isStep && this.#isLooping(request);
  }

  /**
   * What to build for a run that fits no graph.
   * @param {Plan[]} built
   * @param {RunRequest} request
   * @returns {Plan}
   */
  roomier(built, request) {
    const { dims, textLength = 0 } = request;
    const exact = { isPadded: false, dims };
    const isLooping = this.#isLooping(request);
    if (!isLooping && !this.padding.some((x) => x.choices.length || this.#peakOf(x))) return exact;
    /** @param {PaddedDimension} x */
    const capacity = (x) => {
      const extent = x.extent(dims);
      if (!isLooping) {
        const peak = this.#peakOf(x);
        return peak ? rung(peak * HEADROOM) : extent;
      }
      if (!x.caches.length) {
        if (!this.#grows(x, dims)) return extent;
        return textLength && extent > 1 ? CHUNK : rung(extent);
      }
      // With the capacity of another graph, a cache passes between the two as it is.
      const needed = Math.max(extent, textLength);
      const known = built.map((plan) => plan.dims[x.capacity]).filter((size) => size >= needed);
      return known.length ? Math.min(...known) : cacheCapacity(needed);
    };
    return this.#planWith(dims, capacity) ?? exact;
  }

  /**
   * Whether a dimension is what a run adds to a cache.
   * @type {(dimension: PaddedDimension, dims: Dims) => boolean}
   */
  #grows({ name }, dims) {
    const longer = { ...dims, [name]: dims[name] + 1 };
    return this.padding.some((x) => x.caches.length && x.extent(longer) > x.extent(dims));
  }

  /**
   * Counts the time that a run loses to padding. Gives a plan that has now paid for its build.
   * @param {Built} current
   * @param {RunRequest} request
   * @param {number} buildTime
   * @returns {Plan | undefined}
   */
  tighter(current, request, buildTime) {
    if (!current.isPadded || !current.runTime) return undefined;
    const { dims } = request;
    const work = (/** @type {Dims} */ capacities) => this.#padded.work(capacities);
    const isStep = this.isDecoding(request);
    const time = current.runTime * (isStep ? EXPECTED_TOKENS : 1);
    /** @type {(plan: Plan, capacities: Dims) => [Plan, number]} */
    const credit = (plan, capacities) => {
      const saved = time * (1 - work(capacities) / work(current.dims));
      const total = (this.#savings.get(keyOf(plan)) ?? 0) + saved;
      this.#savings.set(keyOf(plan), total);
      return [plan, total];
    };
    const credited = this.#ladder(current, request).map((plan) => credit(plan, plan.dims));

    // An exact graph serves one size, so it counts only for as long as that size repeats.
    const exact = { isPadded: false, dims };
    if (this.#latest !== keyOf(exact)) this.#savings.delete(this.#latest);
    this.#latest = keyOf(exact);
    const snug = this.#planWith(dims, (x) => x.extent(dims));
    if (snug && !this.#isLooping(request) && !this.padding.some((x) => x.choices.length)) {
      credited.push(credit(exact, snug.dims));
    }

    const [best, saved] = credited.sort((a, b) => b[1] - a[1])[0] ?? [undefined, 0];
    if (!best || saved < buildTime * (isStep ? 1 : this.#price)) return undefined;
    if (!isStep) this.#price *= RELUCTANCE;
    this.#savings.clear();
    return best;
  }

  /**
   * The plans between a run's own sizes and the graph that it runs in.
   * @type {(current: Plan, request: RunRequest) => Plan[]}
   */
  #ladder(current, { dims, textLength = 0 }) {
    /** @type {Map<string, Plan>} */
    const plans = new Map();
    for (const room of [1, 1.4, 2, 2.8, 4, 8]) {
      const plan = this.#planWith(dims, (x) => {
        const extent = x.extent(dims);
        const wanted = x.caches.length
          ? cacheCapacity(Math.max(extent, textLength))
          : rung(extent * room);
        const now = current.dims[x.capacity];
        return x.caches.length && now < 2 * wanted ? now : Math.min(now, wanted);
      });
      if (plan) plans.set(keyOf(plan), plan);
    }
    plans.delete(keyOf(current));
    return [...plans.values()];
  }

  /**
   * The padded graph at the capacities nearest to the wanted ones that it takes.
   * @type {(dims: Dims, wanted: (dimension: PaddedDimension) => number) => Plan | undefined}
   */
  #planWith(dims, wanted) {
    const spec = this.spec.padded;
    if (!spec) return undefined;
    const limits = Object.fromEntries(spec.dimensions.map((x) => [x.name, x]));
    /** @param {PaddedDimension} x */
    const least = (x) => Math.max(x.extent(dims), limits[x.capacity].min);
    const snug = Object.fromEntries(this.padding.map((x) => [x.capacity, least(x)]));
    const capacities = completedDims(spec, { ...dims, ...snug });
    for (const x of this.padding) {
      const start = Math.max(least(x), Math.min(wanted(x), limits[x.capacity].max));
      const fixed = x.choices.filter((size) => size >= least(x));
      /** @param {number} size */
      const isTaken = (size) =>
        size >= least(x) && !problemWith(spec, { ...capacities, [x.capacity]: size });
      let size = fixed[0];
      for (let distance = 0; !size && distance < FURTHEST_SEARCH; distance++) {
        size = [start + distance, start - distance].find(isTaken) ?? 0;
      }
      capacities[x.capacity] = size || least(x);
    }
    return problemWith(spec, capacities) ? undefined : { isPadded: true, dims: capacities };
  }
}
