// The digest that ties a module to its weights: SHA-256 over the checksums of each tensor's chunks.

import { crc32 } from "./crc32.js";

const CHUNK_BYTES = 2 ** 20;
const DIGEST_PREFIX = "WGWT\x01\0\0\0wgdigest";
export const HEADER_BYTES = DIGEST_PREFIX.length + 32;

/** @param {Uint8Array} bytes */
const hexOf = (bytes) => Array.from(bytes, (x) => x.toString(16).padStart(2, "0")).join("");

/** @param {BufferSource} bytes */
export const sha256 = async (bytes) =>
  hexOf(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)));

/** @param {(string | number)[]} words */
const hashOf = (words) => sha256(new TextEncoder().encode(words.join(" ")));

/** @type {(what: string, found: string | undefined, wanted: string | undefined) => void} */
export function checkDigest(what, found, wanted) {
  if (found && wanted && found !== wanted) {
    throw new Error(
      `${what} is damaged or from another conversion: its digest is ${found.slice(0, 8)}, not ` +
        `${wanted.slice(0, 8)}. Serve the files that were written together.`,
    );
  }
}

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
 * @param {(start: number, end: number) => Promise<Uint8Array>} read
 */
export async function digestOf(manifest, read) {
  const hashes = [];
  for (const [key, { byteOffset, byteLength }] of Object.entries(manifest.tensors)) {
    const checksums = [];
    const end = byteOffset + byteLength;
    for (let start = byteOffset; start < end; start += CHUNK_BYTES) {
      checksums.push(crc32(await read(start, Math.min(start + CHUNK_BYTES, end))));
    }
    hashes.push(hashOf([key, ...checksums]));
  }
  return hashOf((await Promise.all(hashes)).sort());
}
