"""What the operator sees while a job runs. It may hold exact figures, so none of it enters a release."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("dpgeo")

Listener = Callable[[str, float | None], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, fraction: float | None = None) -> None:
    """Say which stage is running and, where it is known, how much of it is done (0 to 1)."""
    if listener := _listener.get():
        listener(stage, fraction)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of everything inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
