// zlib's CRC-32, eight bytes at a time.

const CRC_POLYNOMIAL = 0xedb88320;

/** Row `k` holds the remainder of each byte that `k` zero bytes follow. */
const REMAINDERS = Int32Array.from({ length: 8 * 256 }, (_, index) => {
  const [row, byte] = [index >> 8, index & 255];
  let x = byte;
  for (let bit = 0; bit < 8 * (row + 1); bit++) x = (x >>> 1) ^ (x & 1 ? CRC_POLYNOMIAL : 0);
  return x;
});

/**
 * The remainder of four bytes that `row` zero bytes follow.
 * @type {(word: number, row: number) => number}
 */
const remainderOf = (word, row) =>
  REMAINDERS[(row + 3) * 256 + (word & 255)] ^
  REMAINDERS[(row + 2) * 256 + ((word >>> 8) & 255)] ^
  REMAINDERS[(row + 1) * 256 + ((word >>> 16) & 255)] ^
  REMAINDERS[row * 256 + (word >>> 24)];

/** @param {Uint8Array} bytes */
export function crc32(bytes) {
  const { buffer, byteOffset, length } = bytes;
  const view = new DataView(buffer, byteOffset, length);
  let crc = -1;
  let i = 0;
  for (; i + 8 <= length; i += 8) {
    crc = remainderOf(crc ^ view.getInt32(i, true), 4) ^ remainderOf(view.getInt32(i + 4, true), 0);
  }
  for (; i < length; i++) crc = (crc >>> 8) ^ REMAINDERS[(crc ^ bytes[i]) & 255];
  return ~crc >>> 0;
}
