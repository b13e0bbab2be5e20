// Downloads a manifest, and weights whose bytes can be used as they arrive.

const SHARDS_AT_ONCE = 4;
const RETRY_DELAYS = [250, 500, 1000, 2000]; // in ms, after failures that brought no bytes

/**
 * @typedef {string | URL} Address
 * @typedef {object} Manifest
 * @property {Record<string, Descriptor & {byteOffset: number, byteLength: number}>} tensors
 * @property {string} [digest]
 * @property {number} [shardBytes]
 * @typedef {object} DownloadOptions
 * @property {(progress: {loaded: number, total: number}) => void} [onProgress]
 * @property {AbortSignal} [signal]
 * @typedef {{url: Address, start: number, length: number, received: number}} Shard
 */

/** A failure that another try may not meet. */
class Interruption extends Error {}

/**
 * For messages. A bundler may have put a whole file into its URL.
 * @param {Address} url
 */
export const shownUrl = (url) => String(url).replace(/^(data:.{30}).+/, "$1...");

/** @type {(url: Address) => (cause: Error) => never} */
const interrupted = (url) => (cause) => {
  throw new Interruption(`Cannot download ${shownUrl(url)}: ${cause.message}.`, { cause });
};

/**
 * The rest of a file from byte `from` on, or all of it if the server knows no ranges.
 * @type {(url: Address, signal?: AbortSignal, from?: number) => Promise<Response>}
 */
async function fetchFrom(url, signal, from = 0) {
  const headers = from ? { Range: `bytes=${from}-` } : undefined;
  // The browser's own cache may hold the file of an earlier conversion, so it must ask the server.
  const response = await fetch(url, { signal, headers, cache: "no-cache" }).catch(interrupted(url));
  const { ok, status } = response;
  if (status === 416 && from) return fetchFrom(url, signal);
  if (ok) return response;
  const Failure = status >= 500 || status === 429 ? Interruption : Error;
  throw new Failure(`Cannot download ${shownUrl(url)}: HTTP ${status}.`);
}

/**
 * @template T
 * @param {() => Promise<T>} attempt
 * @param {AbortSignal | undefined} signal
 * @param {() => number} progress which earns more tries when it grows
 */
async function retrying(attempt, signal, progress = () => 0) {
  for (let failures = 0; ;) {
    const before = progress();
    try {
      return await attempt();
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof Interruption) || failures === RETRY_DELAYS.length) throw error;
      if (progress() > before) failures = 0;
      else await new Promise((resolve) => setTimeout(resolve, RETRY_DELAYS[failures++]));
    }
  }
}

/** @type {(url: Address, signal?: AbortSignal) => Promise<Uint8Array<ArrayBuffer>>} */
export async function fetchFile(url, signal) {
  const attempt = async () => (await fetchFrom(url, signal)).arrayBuffer().catch(interrupted(url));
  return new Uint8Array(await retrying(attempt, signal));
}

/** @type {(url: Address, signal?: AbortSignal) => Promise<Manifest>} */
export async function fetchManifest(url, signal) {
  const manifest = await new Response(await fetchFile(url, signal)).json().catch(() => null);
  if (manifest?.format !== "wg-weights-manifest" || manifest.version !== 1) {
    throw new Error(`${shownUrl(url)} is not a weights manifest of version 1.`);
  }
  return manifest;
}

/** @type {(weights: Address | Address[], manifest: Manifest, total: number) => Shard[]} */
function shardsOf(weights, manifest, total) {
  const size = manifest.shardBytes ?? total;
  const count = Math.ceil(total / size) || 1;
  const urls = [weights].flat();
  /** @param {number} index */
  const numbered = (index) =>
    String(weights).replace(/(?=[?#]|$)/, `.${String(index + 1).padStart(3, "0")}`);
  if (Array.isArray(weights) && urls.length !== count) {
    throw new Error(
      `${shownUrl(urls[0])} is one of ${urls.length} shards, but its manifest has ${count}.`,
    );
  }
  return Array.from({ length: count }, (_, index) => ({
    url: urls.length === count ? urls[index] : numbered(index),
    start: index * size,
    length: Math.min(size, total - index * size),
    received: 0,
  }));
}

/** Fills `buffer` from a weights file or its shards. If one fails, all stop. */
export class Download {
  #shards;
  #onProgress;
  #loaded = 0;
  #controller = new AbortController();
  /** @type {((_?: unknown) => void)[]} */
  #waiting = [];

  /**
   * @param {Address | Address[]} weights
   * @param {Manifest} manifest
   * @param {DownloadOptions} options
   */
  constructor(weights, manifest, { onProgress, signal }) {
    signal?.throwIfAborted();
    const ends = Object.values(manifest.tensors).map((x) => x.byteOffset + x.byteLength);
    this.buffer = new ArrayBuffer(ends.reduce((a, b) => Math.max(a, b), 0));
    this.#shards = shardsOf(weights, manifest, this.buffer.byteLength);
    this.#onProgress = onProgress;
    const abort = () => this.stop(signal?.reason);
    signal?.addEventListener("abort", abort);
    this.url = shownUrl(this.#shards[0].url);
    const queue = this.#shards.values(); // in order, so that building can follow
    const work = async () => {
      for (const shard of queue) {
        await retrying(
          () => this.#receive(shard),
          this.#controller.signal,
          () => shard.received,
        );
      }
    };
    this.done = Promise.all(Array.from({ length: SHARDS_AT_ONCE }, work));
    this.done
      .catch((error) => this.stop(error))
      .finally(() => signal?.removeEventListener("abort", abort));
  }

  /** @param {unknown} reason which those who wait for bytes get */
  stop(reason) {
    this.#controller.abort(reason);
    this.#announce();
  }

  /**
   * Waits for a range of the buffer.
   * @param {number} start
   * @param {number} end
   */
  async arrived(start, end) {
    for (const shard of this.#shards) {
      if (shard.start + shard.length <= start) continue;
      while (shard.received < Math.min(shard.length, end - shard.start)) {
        this.#controller.signal.throwIfAborted();
        await new Promise((resolve) => this.#waiting.push(resolve));
      }
    }
  }

  #announce() {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  /** @param {Shard} shard */
  async #receive(shard) {
    const { url, start, length, received: from } = shard;
    const response = await fetchFrom(url, this.#controller.signal, from);
    const reader = response.body?.getReader();
    const bytes = new Uint8Array(this.buffer, start, length);
    let position = response.status === 206 ? from : 0;
    while (shard.received < length) {
      const chunk = (await reader?.read().catch(interrupted(url)))?.value;
      if (!chunk) {
        // A connection that drops can look like the end of the file, so it takes a second look.
        const Failure = position > from ? Interruption : Error;
        throw new Failure(
          `${shownUrl(url)} has ${position} bytes, but its manifest needs ${length}.`,
        );
      }
      const fresh = chunk.subarray(shard.received - position, length - position);
      bytes.set(fresh, shard.received);
      position += chunk.length;
      shard.received += fresh.length;
      this.#loaded += fresh.length;
      this.#announce();
      this.#onProgress?.({ loaded: this.#loaded, total: this.buffer.byteLength });
    }
  }
}
