// Tells the errors that another back end may not meet from those of the caller or the network.

/** @type {WeakSet<object>} */
export const BACKEND_FAILURES = new WeakSet();

/**
 * @template T
 * @param {() => Promise<T>} work
 */
export async function blamingBackend(work) {
  try {
    return await work();
  } catch (thrown) {
    const error = thrown instanceof Object ? thrown : new Error(String(thrown));
    if (!(error instanceof RangeError)) BACKEND_FAILURES.add(error); // that is about sizes
    throw error;
  }
}
