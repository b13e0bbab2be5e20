// The WebNN context. The modules of a page share one, so that they can pass tensors to each other.

const NO_WEBNN =
  "WebNN is not available. Serve the page over HTTPS or from localhost, and use Chrome or Edge " +
  "with about://flags/#web-machine-learning-neural-network enabled. For other browsers, " +
  "convert with --fallback and give load() the option `fallback`.";
const SHARED = Symbol.for("webnn-graph.contexts");

/** @typedef {{key: string, users: number, creation: Promise<MLContext>, context?: MLContext}} Share */

/** @type {any} */
const page = globalThis;
/** @returns {Set<Share>} */
const shares = () => (page[SHARED] ??= new Set());

/** @param {object} [options] */
async function createContext(options) {
  const ml = globalThis.navigator?.ml;
  if (!ml) throw new Error(NO_WEBNN);
  return ml.createContext(options).catch((cause) => {
    throw new Error(`${NO_WEBNN} (${cause.message})`, { cause });
  });
}

/** @param {object} [options] */
function shareFor(options) {
  const key = JSON.stringify(options ?? {});
  let share = [...shares()].find((x) => x.key === key);
  if (!share) {
    /** @type {Share} */
    const created = (share = { key, users: 0, creation: createContext(options) });
    const forget = () => shares().delete(created);
    shares().add(created);
    created.creation.then((context) => (created.context = context).lost).then(forget, forget);
  }
  return share;
}

/**
 * The caller's context, or the shared one, which is destroyed when its last user lets go.
 * @param {{context?: MLContext, contextOptions?: object}} options
 * @returns {Promise<{context: MLContext, letGo(): void}>}
 */
export async function useContext({ context, contextOptions }) {
  const share = context
    ? [...shares()].find((x) => x.context === context)
    : shareFor(contextOptions);
  if (!share) return { context: /** @type {MLContext} */ (context), letGo() {} };
  share.users++;
  const shared = await share.creation;
  const letGo = () => {
    if (--share.users === 0 && shares().delete(share)) shared.destroy();
  };
  return { context: shared, letGo };
}
