"""What a site must remember to resume a run: its secrets, a digest of its data, and every message that it has made.

It is one file that only its owner can read, so that no part can be lost without the rest. A value is on the disk
before it is used, and is never replaced.
"""

import hashlib
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dpgeo.arrays import Ints
from dpgeo.pooling.faults import PoolError
from dpgeo.system.folders import data_folder

NEW_RUN = "For a new release, at a new cost, all sites must give the same new --run name."


def journal_path(plan: str, run: str, site: str) -> Path:
    return data_folder() / "pool" / f"{plan[:32]}.{run}.{site}.sqlite"


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)
            self._connection = sqlite3.connect(path, timeout=0, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise PoolError(f"dpgeo cannot keep this run's state in {path}: {error}.") from None
        try:
            # The lock is held until the file is closed, so two processes can never both answer a question.
            for statement in ("PRAGMA locking_mode = EXCLUSIVE", "PRAGMA secure_delete = ON", "BEGIN EXCLUSIVE"):
                self._run(statement)
            self._run("CREATE TABLE IF NOT EXISTS kept (name TEXT PRIMARY KEY, value BLOB NOT NULL)")
            self._run("COMMIT")
        except PoolError:
            self.close()
            raise

    def _run(self, statement: str, *values: Any) -> Any:
        try:
            return self._connection.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise PoolError("This site is already running this plan in another process.") from None
            raise PoolError(f"This run's state in {self.path} cannot be used: {error}. {NEW_RUN}") from None

    def get(self, name: str) -> bytes | None:
        row = self._run("SELECT value FROM kept WHERE name = ?", name)
        return bytes(row[0]) if row else None

    def once(self, name: str, make: Callable[[], bytes]) -> bytes:
        """The value of this name, which is made and stored if there is none yet."""
        if (value := self.get(name)) is None:
            value = make()
            self._run("INSERT INTO kept VALUES (?, ?)", name, value)
        return value

    def unchanged(self, name: str, exact: Ints) -> None:
        """Stop if these exact sums are not what they were. A person who moved could be measured twice in full."""
        digest = hashlib.sha256(exact.tobytes()).digest()
        if self.once(name, lambda: digest) != digest:
            raise PoolError(f"This site's data has changed since the run began. Resume with the same rows. {NEW_RUN}")

    def secret(self, name: str, make: Callable[[], bytes]) -> bytes:
        """Like `once`, but empty after `erase_secrets`."""
        return self.once(f"secret {name}", make)

    def erase_secrets(self) -> None:
        self._run("UPDATE kept SET value = x'' WHERE name LIKE 'secret %'")

    def close(self) -> None:
        self._connection.close()
