// Keeps checked weights in the browser's Cache storage, under their digest.
// Storage may be missing, forbidden or full, and none of that is an error.

/** @typedef {import("./download.js").Manifest} Manifest */

const STORE_NAME = "webnn-graph";
const STORE_KEYS = "https://webnn-graph.invalid/"; // a key must be a URL, but is never fetched
const STORE_LIFETIME = 90 * 24 * 3600 * 1000;

/**
 * An entry holds the weights and then their manifest, so that it has both or neither.
 * @param {string} digest
 * @returns {Promise<{content: Blob, manifest: Manifest} | undefined>}
 */
export async function findStored(digest) {
  try {
    const options = { cacheName: STORE_NAME, ignoreSearch: true };
    const response = await caches.match(STORE_KEYS + digest, options);
    if (!response) return undefined;
    const [entry, length] = [await response.blob(), Number(response.headers.get("weights-bytes"))];
    return {
      content: entry.slice(0, length),
      manifest: JSON.parse(await entry.slice(length).text()),
    };
  } catch {
    return undefined;
  }
}

/**
 * Stores weights as they arrive, in place of the model's earlier ones.
 * @param {string} digest
 * @param {number} length
 * @param {Iterator<Uint8Array> | AsyncIterator<Uint8Array>} chunks if it throws, nothing is stored
 * @param {Manifest} manifest
 * @param {string[]} names of the model. An entry that shares one is an earlier version.
 */
export async function store(digest, length, chunks, manifest, names) {
  try {
    const cache = await caches.open(STORE_NAME);
    for (const key of await cache.keys()) {
      const labels = new URL(key.url).searchParams;
      const isOld = Date.now() - Number(labels.get("time")) > STORE_LIFETIME;
      if (isOld || labels.getAll("name").some((name) => names.includes(name)))
        await cache.delete(key);
    }
    const labels = new URLSearchParams([
      ["time", String(Date.now())],
      ...names.map((x) => ["name", x]),
    ]);
    const entry = new ReadableStream({
      async pull(stream) {
        const { done, value } = await chunks.next();
        stream.enqueue(done ? new TextEncoder().encode(JSON.stringify(manifest)) : value);
        if (done) stream.close();
      },
    });
    const headers = { "weights-bytes": String(length) };
    await cache.put(`${STORE_KEYS}${digest}?${labels}`, new Response(entry, { headers }));
  } catch {
    // The next visit downloads them again.
  }
}
