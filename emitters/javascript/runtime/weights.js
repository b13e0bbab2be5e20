// A model's weights: downloaded or found in the browser's storage, and checked against its digest.

import { HEADER_BYTES, checkDigest, digestInHeader, digestOf } from "./digest.js";
import { Download, fetchManifest, shownUrl } from "./download.js";
import { findStored, store } from "./store.js";

const STORED_AT_ONCE = 2 ** 20;

/**
 * @typedef {import("./download.js").Address} Address
 * @typedef {import("./download.js").Manifest} Manifest
 * @typedef {import("./download.js").DownloadOptions} DownloadOptions
 * @typedef {DownloadOptions & {
 *   weightsUrl?: Address | Address[], manifestUrl?: Address, cache?: boolean | string
 * }} WeightsOptions
 * @typedef {{name: string, digest?: string, weights: URL | URL[], manifest: URL}} Files
 */

/**
 * Only a synchronous request reads a Blob without waiting, and it gives only text.
 * @param {Blob} blob
 */
function readAtOnce(blob) {
  const url = URL.createObjectURL(new Blob([" ", blob])); // so that no byte-order mark comes first
  const request = new XMLHttpRequest();
  request.open("GET", url, false);
  request.overrideMimeType("text/plain; charset=x-user-defined");
  request.send();
  URL.revokeObjectURL(url);
  const text = request.responseText;
  return new Uint8Array(blob.size).map((_, i) => text.charCodeAt(i + 1)).buffer;
}

/** A weights file and its manifest. */
export class WeightsFile {
  #content;
  /** @type {ArrayBuffer | undefined} the download, which is quicker to read than a Blob */
  #atHand;
  /** @type {WeakRef<ArrayBuffer> | undefined} the same after the first build, until collected */
  #discarded;
  #name = "The weights file";
  /** @type {Download | undefined} */
  #download;
  /** @type {Promise<unknown> | undefined} */
  #ready;
  /** @type {Promise<unknown> | undefined} */
  #stored;
  /** @type {Promise<string> | string | undefined} */
  #digest; // of the content

  /**
   * @param {ArrayBuffer | Blob} content
   * @param {Manifest} manifest
   */
  constructor(content, manifest) {
    this.#content = content;
    this.manifest = manifest;
  }

  /**
   * Downloads both files.
   * @type {typeof WeightsFile.open}
   */
  static async load(weightsUrl, manifestUrl, options) {
    const weights = await WeightsFile.open(weightsUrl, manifestUrl, options);
    await weights.downloaded();
    return weights;
  }

  /**
   * Starts the download. A graph can be built from the result while the rest arrives.
   * @param {Address | Address[]} weightsUrl
   * @param {Address} manifestUrl
   * @param {DownloadOptions & {digest?: string}} options
   * @returns {Promise<WeightsFile>}
   */
  static async open(weightsUrl, manifestUrl, options = {}) {
    const manifest = await fetchManifest(manifestUrl, options.signal);
    checkDigest(shownUrl(manifestUrl), manifest.digest, options.digest);
    const digest = options.digest ?? manifest.digest;
    const download = new Download(weightsUrl, manifest, options);
    const weights = new WeightsFile(download.buffer, manifest);
    weights.#download = download;
    weights.#name = download.url;
    try {
      checkDigest(download.url, digestInHeader(await weights.read(0, HEADER_BYTES)), digest);
    } catch (error) {
      weights.stop(error);
      throw error;
    }
    weights.#ready = Promise.all([download.done, weights.check(digest)]);
    weights.#ready.catch(() => {}); // it is reported to whoever waits for the download
    return weights;
  }

  /**
   * A module's own weights. They come from the store if they can, and leave the page's memory.
   * @param {Files} files
   * @param {WeightsOptions} options
   */
  static async of(files, options) {
    const { weightsUrl = files.weights, manifestUrl = files.manifest, cache = true } = options;
    const key = cache ? files.digest : undefined;
    const found = key && (await findStored(key));
    if (found) {
      options.onProgress?.({ loaded: found.content.size, total: found.content.size });
      const stored = new WeightsFile(found.content, found.manifest);
      stored.#digest = key; // checked before it was stored
      return stored;
    }
    const { digest } = files;
    const weights = await WeightsFile.open(weightsUrl, manifestUrl, { ...options, digest });
    const names = cache === true ? modelNames(files, weightsUrl) : [String(cache)];
    weights.#stored = weights.#moveOut(key, names).catch(() => {}); // they stay in memory
    return weights;
  }

  /**
   * Every built graph has its own copy, so this one goes where the browser can keep it on disk.
   * @param {string | undefined} key
   * @param {string[]} names
   */
  async #moveOut(key, names) {
    const buffer = (this.#atHand = this.buffer);
    if (key) await store(key, buffer.byteLength, this.#checkedChunks(), this.manifest, names);
    await this.downloaded();
    const found = key && (await findStored(key));
    // Another page may have stored the same tensors in another layout.
    const isOurs = found && JSON.stringify(found.manifest) === JSON.stringify(this.manifest);
    const content = isOurs ? found.content : new Blob([buffer]);
    await content.slice(-1).text(); // a Blob that the browser had no room for fails only now
    [this.#content, this.#discarded, this.#download] = [content, new WeakRef(buffer), undefined];
  }

  /** The download as it arrives. It ends only when the check has passed. */
  async *#checkedChunks() {
    for (let start = 0; start < this.buffer.byteLength; start += STORED_AT_ONCE) {
      yield await this.read(start, start + STORED_AT_ONCE);
    }
    await this.downloaded();
  }

  /** Says that a graph has its own copy now, so that the download can go. */
  built() {
    this.#atHand = undefined;
  }

  /** Lets go of the content, as soon as the store has it. */
  async free() {
    await this.#stored;
    this.#content = new ArrayBuffer(0);
    this.#atHand = this.#discarded = this.#download = undefined;
  }

  /** Waits until the weights are in the browser's storage, or that has failed. */
  async stored() {
    await this.#stored;
  }

  /**
   * Ends the download, if it is under way.
   * @param {unknown} reason
   */
  stop(reason) {
    this.#download?.stop(reason);
  }

  /** Waits until all has arrived and has been checked. */
  async downloaded() {
    await this.#ready;
  }

  /**
   * Rejects unless the content has this digest. An insecure page cannot hash, and trusts it.
   * @param {string} [digest]
   */
  async check(digest) {
    if (!digest || !crypto.subtle) return;
    this.#digest ??= digestOf(this.manifest, (start, end) => this.read(start, end));
    checkDigest(this.#name, await this.#digest, digest);
  }

  /**
   * A range of the file, or all of it, as soon as it has arrived. Do not write to it.
   * @param {number} start
   * @param {number} end
   */
  async read(start = 0, end = Number.MAX_SAFE_INTEGER) {
    await this.#download?.arrived(start, end);
    const content = this.#atHand ?? this.#discarded?.deref() ?? this.#content;
    if (content instanceof Blob)
      return new Uint8Array(await content.slice(start, end).arrayBuffer());
    return new Uint8Array(content, start, Math.min(end, content.byteLength) - start);
  }

  /**
   * One tensor's bytes.
   * @param {string} name
   */
  async bytes(name) {
    const { byteOffset, byteLength } = this.getSlice(name);
    return this.read(byteOffset, byteOffset + byteLength);
  }

  get buffer() {
    return this.#content instanceof Blob ? readAtOnce(this.#content) : this.#content;
  }

  /** @param {string} name */
  getSlice(name) {
    if (!Object.hasOwn(this.manifest.tensors, name)) {
      throw new Error(`The manifest has no tensor "${name}". Is it from another conversion?`);
    }
    return this.manifest.tensors[name];
  }

  /** @param {string} name */
  getData(name) {
    const { byteOffset, byteLength } = this.getSlice(name);
    const data = this.#content.slice(byteOffset, byteOffset + byteLength);
    return data instanceof Blob ? readAtOnce(data) : data;
  }

  getTensorNames() {
    return Object.keys(this.manifest.tensors);
  }
}

/**
 * What stays the same from one version of a model to the next: the URL of its weights or, where a
 * bundler names files by their content, their folder with the name that conversion gave the model.
 * @param {Files} files
 * @param {Address | Address[]} weightsUrl
 */
function modelNames(files, weightsUrl) {
  const { protocol, href, origin, pathname } = new URL(
    [weightsUrl].flat()[0],
    globalThis.location?.href,
  );
  if (protocol === "data:" || protocol === "blob:") return [files.name];
  return [href, origin + pathname.replace(/[^/]*$/, files.name)];
}
