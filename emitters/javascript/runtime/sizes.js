// The sizes that a graph takes.

/**
 * Python's `//`. Only an empty tensor divides by its own size, and it stays empty.
 * @type {(a: number, b: number) => number}
 */
export const floorDiv = (a, b) => (b ? Math.floor(a / b) : 0);

/**
 * Why the graph does not take these sizes, if it does not.
 * @type {(spec: Pick<GraphSpec, "dimensions" | "constraints">, dims: Dims) => string | undefined}
 */
export function problemWith(spec, dims) {
  for (const { name, min, max } of spec.dimensions) {
    const value = dims[name];
    if (value === undefined) return `No size is given for the dimension "${name}".`;
    if (!Number.isInteger(value) || value < min || value > max) {
      const remedy =
        value > max ? " If the model allows more, convert it with a larger --max-dim." : "";
      return `The dimension "${name}" must be a whole number from ${min} to ${max}, but is ${value}.${remedy}`;
    }
  }
  const broken = spec.constraints(dims).find(([, holds]) => !holds);
  const remedy =
    "Give it sizes that meet that. If the model takes these, convert with --override-dim.";
  return broken && `The model needs ${broken[0]}, but got ${JSON.stringify(dims)}. ${remedy}`;
}

/**
 * The given sizes, and those that follow from them.
 * @type {(spec: GraphSpec, given?: Dims) => Dims}
 */
export function completedDims(spec, given = {}) {
  const dims = Object.create(null);
  for (const { name, follows } of spec.dimensions) {
    dims[name] = Object.hasOwn(given, name) ? given[name] : follows?.(dims);
  }
  return dims;
}

/**
 * Whether any output has elements, or may have.
 * @type {(spec: GraphSpec, dims: Dims) => boolean}
 */
export const hasResults = (spec, dims) =>
  spec
    .ports(dims)
    .outputs.some(({ shape }) => !shape.includes(0) || !shape.every(Number.isInteger));

/** @type {(spec: GraphSpec, given?: Dims) => Dims} */
export function checkedDims(spec, given) {
  const dims = completedDims(spec, given);
  const problem = problemWith(spec, dims);
  if (problem) throw new RangeError(problem);
  return dims;
}
