// @ts-nocheck
// The weights file.

async function fetchOrFail(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`Cannot download ${url}: HTTP ${response.status}.`);
  return response;
}

/** A weights file and its manifest. */
export class WeightsFile {
  #received;
  #download = Promise.resolve();
  #nextChunk;

  constructor(buffer, manifest) {
    this.buffer = buffer;
    this.manifest = manifest;
    this.#received = buffer.byteLength;
  }

  /** Downloads both files. */
  static async load(weightsUrl, manifestUrl, options) {
    const weights = await WeightsFile.open(weightsUrl, manifestUrl, options);
    await weights.downloaded();
    return weights;
  }

  /** Starts the download. A graph can be built from the result while the rest arrives. */
  static async open(weightsUrl, manifestUrl, { onProgress } = {}) {
    const [response, manifest] = await Promise.all([
      fetchOrFail(weightsUrl),
      fetchOrFail(manifestUrl).then((reply) => reply.json().catch(() => null)),
    ]);
    if (manifest?.format !== "wg-weights-manifest" || manifest.version !== 1) {
      throw new Error(`${manifestUrl} is not a weights manifest of version 1.`);
    }
    const ends = Object.values(manifest.tensors).map((x) => x.byteOffset + x.byteLength);
    const total = ends.reduce((a, b) => Math.max(a, b), 0);
    const weights = new WeightsFile(new ArrayBuffer(total), manifest);
    weights.#download = weights.#receive(response, onProgress);
    weights.#download.catch(() => {}); // it is reported to whoever waits for bytes
    return weights;
  }

  async #receive(response, onProgress) {
    const bytes = new Uint8Array(this.buffer);
    const reader = response.body.getReader();
    this.#received = 0;
    while (this.#received < bytes.length) {
      const { value, done } = await (this.#nextChunk = reader.read());
      if (done) {
        throw new Error(
          `${response.url} has ${this.#received} bytes, but its manifest needs ${bytes.length}.`,
        );
      }
      const chunk = value.subarray(0, bytes.length - this.#received);
      bytes.set(chunk, this.#received);
      this.#received += chunk.length;
      onProgress?.({ loaded: this.#received, total: bytes.length });
    }
  }

  downloaded() {
    return this.#download;
  }

  /** A view of one tensor's bytes, as soon as they have arrived. */
  async bytes(name) {
    const { byteOffset, byteLength } = this.getSlice(name);
    while (this.#received < byteOffset + byteLength) {
      await Promise.race([this.#download, this.#nextChunk]);
    }
    return new Uint8Array(this.buffer, byteOffset, byteLength);
  }

  getSlice(name) {
    if (!Object.hasOwn(this.manifest.tensors, name)) {
      throw new Error(`The manifest has no tensor "${name}". Is it from another conversion?`);
    }
    return this.manifest.tensors[name];
  }

  getData(name) {
    const { byteOffset, byteLength } = this.getSlice(name);
    return this.buffer.slice(byteOffset, byteOffset + byteLength);
  }

  getTensorNames() {
    return Object.keys(this.manifest.tensors);
  }
}
