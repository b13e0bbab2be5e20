"""The digest that ties a graph to its weights. docs/formats.md defines it.

The bytes go through CRC-32, and only the checksums through SHA-256: hashing them all would slow a
conversion by a third, and a page computes CRC-32 in a few lines. Offsets play no part, so the same
tensors have the same digest in every layout.
"""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256

from zlib_ng.zlib_ng import crc32  # four times as fast as zlib's

CHUNK_BYTES = 1 << 20


def digest_of(tensors: Mapping[str, Iterable[memoryview]]) -> str:
    """The digest, in hex, of tensors given as blocks of bytes. They are read once, in order."""
    return _hash(sorted(_hash([key, *_checksums(blocks)]) for key, blocks in tensors.items()))


def cut(
    blocks: Iterable[memoryview], size: int, position: int = 0
) -> Iterator[tuple[int, memoryview]]:
    """Cuts a stream at each multiple of `size`. Each piece comes with the number of its part."""
    for block in blocks:
        while block:
            part, used = divmod(position, size)
            piece, block = block[: size - used], block[size - used :]
            position += len(piece)
            yield part, piece


def _checksums(blocks: Iterable[memoryview]) -> Iterable[int]:
    checksums: dict[int, int] = {}
    for chunk, piece in cut(blocks, CHUNK_BYTES):
        checksums[chunk] = crc32(piece, checksums.get(chunk, 0))
    return checksums.values()


def _hash(words: Iterable[object]) -> str:
    return sha256(" ".join(map(str, words)).encode()).hexdigest()
