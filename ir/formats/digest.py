"""The digest that ties a graph to its weights. docs/formats.md defines it.

It is SHA-256 over the hashes of chunks, because a page has only SHA-2 and cannot stream it, and
because chunks are hashed on other cores while the next ones are read and written. Offsets play no
part, so the same tensors have the same digest in every layout.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from itertools import groupby

CHUNK_BYTES = 1 << 20
THREADS = 2
CHUNKS_AHEAD = 3  # read but not yet hashed


def digest_of(tensors: Mapping[str, Iterable[memoryview]]) -> str:
    """The digest, in hex, of tensors given as blocks of bytes. They are read once, in order."""
    from concurrent.futures import Future, ThreadPoolExecutor

    hashes = {key: [sha256(key.encode()).digest()] for key in tensors}
    pending: deque[tuple[str, Future[bytes]]] = deque()

    def collect(left: int) -> None:
        while len(pending) > left:
            key, future = pending.popleft()
            hashes[key].append(future.result())

    with ThreadPoolExecutor(THREADS) as pool:
        for key, blocks in tensors.items():
            for _, pieces in groupby(cut(blocks, CHUNK_BYTES), key=lambda x: x[0]):
                pending.append((key, pool.submit(_hash, [piece for _, piece in pieces])))
                collect(left=CHUNKS_AHEAD)
        collect(left=0)
    return _hash(sorted(map(_hash, hashes.values()))).hex()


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


def _hash(pieces: Iterable[bytes | memoryview]) -> bytes:
    hasher = sha256()
    for piece in pieces:
        hasher.update(piece)
    return hasher.digest()
