"""Number the people, so that two rows get the same number exactly when they have the same id."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dpgeo.arrays import Ints


def number_people(ids: Sequence[pa.Array]) -> tuple[list[Ints], int]:
    """Each row's number, chunk by chunk, and a count that exceeds them all. No id may be null."""
    rows = sum(map(len, ids))
    if not rows:
        return [np.zeros(0, np.int32) for _ in ids], 0
    if pa.types.is_integer(ids[0].type):
        numbers = [chunk.to_numpy() for chunk in ids]
        filled = [chunk for chunk in numbers if len(chunk)]
        highest = max(int(chunk.max()) for chunk in filled)
        if min(int(chunk.min()) for chunk in filled) >= 0 and highest < rows + 1_000_000:
            return numbers, highest + 1
    encoded = pa.chunked_array(ids).dictionary_encode()
    joined = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    return np.split(joined, np.cumsum([len(chunk) for chunk in ids])[:-1]), int(joined.max()) + 1
