"""Work on the next pieces of a source while the caller is busy with this one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def ahead(function: Callable[[Piece], Result], pieces: Iterable[Piece]) -> Iterator[Result]:
    """`map` on threads, in order, with only a few results in memory at a time."""
    workers = max(2, min(pa.cpu_count(), 8))
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers, "dpgeo-read") as pool:
        for piece in pieces:
            waiting.append(pool.submit(function, piece))
            if len(waiting) > workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
