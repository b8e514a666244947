"""Progress and notes on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dpgeo import progress


class _Terminal(logging.Handler):
    """Notes as lines. Progress as a bar on a terminal, or as `progress FRACTION STAGE` lines for a program."""

    def __init__(self, as_lines: bool) -> None:
        super().__init__()
        self._as_lines, self._last = as_lines, ""
        self._bar: Any = None

    def emit(self, record: logging.LogRecord) -> None:
        self.clear()
        print(record.getMessage(), file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def show(self, stage: str, fraction: float | None) -> None:
        line = f"progress {'-' if fraction is None else format(fraction, '.2f')} {stage}"
        if line == self._last:
            return
        self._last = line
        if self._as_lines:
            print(line, file=sys.stderr, flush=True)
        elif sys.stderr.isatty():
            from tqdm import tqdm

            if self._bar is None:
                self._bar = tqdm(total=1, leave=False, bar_format=" ")
            self._bar.bar_format = "{desc}... {elapsed}" if fraction is None else "{l_bar}{bar}| {elapsed}"
            self._bar.n = fraction or 0
            self._bar.set_description_str(stage)


@contextmanager
def showing_progress(as_lines: bool) -> Iterator[None]:
    terminal, level = _Terminal(as_lines), progress.log.level
    progress.log.addHandler(terminal)
    progress.log.setLevel(logging.INFO)
    try:
        with progress.listening(terminal.show):
            yield
    finally:
        terminal.clear()
        progress.log.setLevel(level)
        progress.log.removeHandler(terminal)
