// The digest that ties a module to its weights: SHA-256 over the hashes of each tensor's chunks.

const CHUNK_BYTES = 2 ** 20;
const CHUNKS_AT_ONCE = 8; // as the browser copies each one to hash it
const DIGEST_PREFIX = "WGWT\x01\0\0\0wgdigest";
export const HEADER_BYTES = DIGEST_PREFIX.length + 32;

/** @param {Uint8Array<ArrayBuffer>} bytes */
const sha256 = async (bytes) => new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));

/** @param {Uint8Array[]} hashes */
const hashOfHashes = (hashes) => sha256(Uint8Array.from(hashes.flatMap((x) => [...x])));

/** @param {Uint8Array} bytes */
const hexOf = (bytes) => Array.from(bytes, (x) => x.toString(16).padStart(2, "0")).join("");

/**
 * The digest that a weights file claims to have, if any.
 * @param {Uint8Array} header
 */
export function digestInHeader(header) {
  const hasDigest = String.fromCharCode(...header).startsWith(DIGEST_PREFIX);
  return hasDigest ? hexOf(header.subarray(DIGEST_PREFIX.length)) : undefined;
}

/**
 * Reads each tensor once, in the manifest's order, so that it can follow a download.
 * @param {import("./download.js").Manifest} manifest
 * @param {(start: number, end: number) => Promise<Uint8Array<ArrayBuffer>>} read
 */
export async function digestOf(manifest, read) {
  const tensors = [];
  const underWay = [];
  for (const [key, { byteOffset, byteLength }] of Object.entries(manifest.tensors)) {
    const hashes = [sha256(new TextEncoder().encode(key))];
    const end = byteOffset + byteLength;
    for (let start = byteOffset; start < end; start += CHUNK_BYTES) {
      const hash = sha256(await read(start, Math.min(start + CHUNK_BYTES, end)));
      hashes.push(hash);
      if (underWay.push(hash) === CHUNKS_AT_ONCE) await underWay.shift();
    }
    tensors.push(Promise.all(hashes).then(hashOfHashes));
  }
  const hashes = await Promise.all(tensors);
  return hexOf(await hashOfHashes(hashes.sort((a, b) => (hexOf(a) < hexOf(b) ? -1 : 1))));
}
