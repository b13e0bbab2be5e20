// Chooses the sizes to build graphs for. A build costs as much as dozens of runs.

import { completedDims, problemWith } from "./sizes.js";

const HEADROOMS = [1, 1.4, 2]; // of a size that has outgrown every graph
const HEADROOM_COST = 1 / 4; // the share of a build's time that it may add to a run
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
   * A measure of the time that a run in this graph takes.
   * @param {Plan} plan
   */
  #work({ isPadded, dims }) {
    return this.#padded.work(isPadded ? dims : this.#snug(dims));
  }

  /**
   * The least capacities that hold these sizes.
   * @param {Dims} dims
   */
  #snug(dims) {
    const least = this.padding.map((x) => [
      x.capacity,
      Math.max(x.extent(dims), this.#boundsOf(x).min),
    ]);
    return completedDims(this.#padded, { ...dims, ...Object.fromEntries(least) });
  }

  /** @param {PaddedDimension} dimension */
  #boundsOf({ capacity }) {
    return /** @type {Dimension} */ (this.#padded.dimensions.find((x) => x.name === capacity));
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
    roomy.sort((a, b) => this.#work(a) - this.#work(b));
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
   * @param {Built[]} built
   * @param {RunRequest} request
   * @param {number} buildTime
   * @returns {Plan}
   */
  roomier(built, request, buildTime) {
    const plan = this.#isLooping(request)
      ? this.#forCaches(built, request)
      : this.#forPeaks(built, request.dims, buildTime);
    return plan ?? { isPadded: false, dims: request.dims };
  }

  /**
   * A graph for the largest sizes seen. Headroom saves later builds, but slows every run, and the
   * more so the more dimensions vary. So it gets only as much as is cheap beside a build.
   * @type {(built: Built[], dims: Dims, buildTime: number) => Plan | undefined}
   */
  #forPeaks(built, dims, buildTime) {
    if (!this.padding.some((x) => x.choices.length || this.#peakOf(x))) return undefined;
    const plans = HEADROOMS.flatMap((room) => {
      const plan = this.#planWith(dims, (x) => {
        const peak = this.#peakOf(x);
        return peak ? rung(peak * room) : x.extent(dims);
      });
      return plan ?? [];
    });
    const paces = built.flatMap((x) => (x.runTime ? x.runTime / this.#work(x) : []));
    const pace = paces.length && Math.min(...paces); // a graph's first run is slow
    const added = (/** @type {Plan} */ plan) => pace * (this.#work(plan) - this.#work(plans[0]));
    return plans.findLast((plan) => added(plan) <= buildTime * HEADROOM_COST);
  }

  /** @type {(built: Plan[], request: RunRequest) => Plan | undefined} */
  #forCaches(built, { dims, textLength = 0 }) {
    return this.#planWith(dims, (x) => {
      const extent = x.extent(dims);
      if (!x.caches.length) {
        if (!this.#grows(x, dims)) return extent;
        return textLength && extent > 1 ? CHUNK : rung(extent);
      }
      // With the capacity of another graph, a cache passes between the two as it is.
      const needed = Math.max(extent, textLength);
      const known = built.map((plan) => plan.dims[x.capacity]).filter((size) => size >= needed);
      return known.length ? Math.min(...known) : cacheCapacity(needed);
    });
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
    const isStep = this.isDecoding(request);
    const time = current.runTime * (isStep ? EXPECTED_TOKENS : 1);
    /** @type {(plan: Plan) => [Plan, number]} */
    const credit = (plan) => {
      const saved = time * (1 - this.#work(plan) / this.#work(current));
      const total = (this.#savings.get(keyOf(plan)) ?? 0) + saved;
      this.#savings.set(keyOf(plan), total);
      return [plan, total];
    };
    const credited = this.#ladder(current, request).map(credit);

    // An exact graph serves one size, so it counts only for as long as that size repeats.
    const exact = { isPadded: false, dims };
    if (this.#latest !== keyOf(exact)) this.#savings.delete(this.#latest);
    this.#latest = keyOf(exact);
    if (!this.#isLooping(request) && !this.padding.some((x) => x.choices.length)) {
      credited.push(credit(exact));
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
    const capacities = this.#snug(dims);
    for (const x of this.padding) {
      const least = capacities[x.capacity];
      const start = Math.max(least, Math.min(wanted(x), this.#boundsOf(x).max));
      const fixed = x.choices.filter((size) => size >= least);
      /** @param {number} size */
      const isTaken = (size) =>
        size >= least && !problemWith(spec, { ...capacities, [x.capacity]: size });
      let size = fixed[0];
      for (let distance = 0; !size && distance < FURTHEST_SEARCH; distance++) {
        size = [start + distance, start - distance].find(isTaken) ?? 0;
      }
      capacities[x.capacity] = size || least;
    }
    return problemWith(spec, capacities) ? undefined : { isPadded: true, dims: capacities };
  }
}
