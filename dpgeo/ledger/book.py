"""The ledger's rules. Costs add, and nothing is ever refunded."""

import datetime
import unicodedata
from dataclasses import replace
from decimal import Decimal
from pathlib import PurePath
from typing import Any

import sqlalchemy as sa

from dpgeo.errors import BudgetError, InputError
from dpgeo.ledger.balance import Balance, Charge, Cost, plain
from dpgeo.ledger.store import Damaged, Store, aliases, budgets, charges
from dpgeo.options import parsers
from dpgeo.progress import log
from dpgeo.system.folders import data_folder
from dpgeo.system.shell import quoted


class Ledger:
    def __init__(self, where: Any = "auto", source_engine: sa.Engine | None = None) -> None:
        """`where` is a file or a database. "auto" means the source's database if it has one, else the user's file."""
        if isinstance(where, str) and where == "auto":
            where = source_engine
        self._store = Store(data_folder() / "ledger.sqlite" if where is None else where)
        self.label = self._store.label
        self._flag = "" if where is None else f" --ledger {quoted(self.label)}"

    def balances(self, dataset: str | None = None) -> list[Balance]:
        """Every dataset's balance, or only that of the one named, if it has any."""
        with self._store.locked() as connection:
            names = [dataset] if dataset else connection.scalars(sa.select(budgets.c.dataset).order_by("dataset"))
            return [balance for name in list(names) if (balance := _balance(connection, name))]

    def charge(self, dataset: str, cost: Cost, budget: Decimal | None, name: str, *, trial: bool = False) -> Balance:
        """Record a cost, or refuse it. A trial does all the same and then takes it back."""
        with self._store.locked() as connection:
            known = _balance(connection, dataset)
            if not known:
                self._refuse_overlap(connection, dataset, cost)
            balance = known or Balance(dataset, Cost(cost.epsilon if budget is None else budget, cost.delta))
            needed = balance.spent.plus(cost)
            if budget is not None and needed.epsilon > budget and (not known or budget < known.total.epsilon):
                raise BudgetError(
                    f"This release would bring the spending on {balance.dataset} to epsilon {plain(needed.epsilon)}, "
                    f"which is above --budget {plain(budget)}. Nothing was spent."
                )
            if not needed.within(balance.total):
                raise BudgetError(self._refusal(balance, cost))
            if not known:
                connection.execute(budgets.insert().values(dataset=dataset, **_texts(balance.total)))
            charge = Charge(datetime.date.today().isoformat(), name, cost)
            number = (connection.scalar(sa.select(sa.func.max(charges.c.id))) or 0) + 1
            row = {"id": number, "dataset": balance.dataset, "date": charge.date, "name": name, **_texts(cost)}
            connection.execute(charges.insert().values(row))
            if not trial:
                connection.commit()
                _announce(balance, budget, new=not known)
            return replace(balance, charges=(*balance.charges, charge))

    def set_total(self, dataset: str, epsilon: Decimal | None, delta: Decimal | None) -> Balance:
        with self._store.locked() as connection:
            known = _balance(connection, dataset)
            balance = known or Balance(dataset, Cost(Decimal(0)))
            old = balance.total
            total = Cost(old.epsilon if epsilon is None else epsilon, old.delta if delta is None else delta)
            if not balance.spent.within(total):
                raise InputError(f"{balance.dataset} has already spent {balance.spent}. Its total cannot be less.")
            connection.execute(budgets.delete().filter_by(dataset=balance.dataset))
            connection.execute(budgets.insert().values(dataset=balance.dataset, **_texts(total)))
            connection.commit()
            balance = replace(balance, total=total)
            _announce(balance, None, new=not known)
            return balance

    def alias(self, old: str, new: str) -> Balance:
        """Make `new` another name for `old`. Whatever `new` has spent joins the history of `old`."""
        with self._store.locked() as connection:
            kept, joining = _balance(connection, old), _balance(connection, new)
            if kept is None:
                raise InputError(f"The ledger {self.label} has no dataset {old}. `dpgeo budget show` lists them.")
            if joining is None or joining.dataset != kept.dataset:
                name = joining.dataset if joining else new
                for table in (charges, aliases):
                    connection.execute(table.update().filter_by(dataset=name).values(dataset=kept.dataset))
                connection.execute(budgets.delete().filter_by(dataset=name))
                connection.execute(aliases.insert().values(alias=name, dataset=kept.dataset))
                connection.commit()
        return self.balances(old)[0]

    def _refuse_overlap(self, connection: sa.Connection, dataset: str, cost: Cost) -> None:
        """A folder and a file in it hold the same rows, and must not each get a first release unasked.

        Nor must two spellings of one path: macOS ignores case and how accents are coded, yet keeps a path as typed.
        """
        new = _folded(dataset)
        names = connection.scalars(sa.select(budgets.c.dataset).union(sa.select(aliases.c.alias)))
        for name in names if new.is_absolute() else ():
            if (known := _folded(name)).is_absolute() and (new.is_relative_to(known) or known.is_relative_to(new)):
                raise BudgetError(
                    f"{dataset} is new to the ledger, but overlaps {name}, which has a budget. Nothing was spent.\n"
                    f"If they share people:\n  dpgeo budget alias {quoted(name)} {quoted(dataset)}{self._flag}\n"
                    f"If not:\n  dpgeo budget set --dataset {quoted(dataset)}{self._flag} {_flags(cost)}"
                )

    def _refusal(self, balance: Balance, cost: Cost) -> str:
        total = Cost(*map(max, balance.spent.plus(cost), balance.total))
        no_delta = ", and no budget for delta" if cost.delta and not balance.total.delta else ""
        return (
            f"The budget refuses: this release costs {cost}, and {balance.dataset} has {balance.left} left of "
            f"{balance.total}{no_delta}. Nothing was spent.\nEvery release tells a little more about the same people. "
            "`dpgeo export` and `dpgeo recluster` reuse an earlier one for free. If you accept the added cost:\n"
            f"  dpgeo budget set --dataset {quoted(balance.dataset)}{self._flag} {_flags(total)}"
        )


def _announce(balance: Balance, budget: Decimal | None, *, new: bool) -> None:
    if new:
        log.warning(
            "New dataset in the ledger: %s, with a total budget of %s. If these people were published before "
            "under another name, join the two with `dpgeo budget alias`.",
            balance.dataset,
            balance.total,
        )
    elif budget is not None and budget > balance.total.epsilon:
        log.warning("The total stays %s: only `dpgeo budget set` raises it.", balance.total)


def _flags(total: Cost) -> str:
    return f"--epsilon {plain(total.epsilon)}" + (f" --delta {plain(total.delta)}" if total.delta else "")


def _texts(cost: Cost) -> dict[str, str]:
    return {"epsilon": plain(cost.epsilon), "delta": plain(cost.delta)}


def _cost(row: sa.Row[Any]) -> Cost:
    try:
        cost = Cost(parsers.exact(row.epsilon), parsers.exact(row.delta))
    except ValueError:
        raise Damaged("it holds an amount that is not a number") from None
    if min(cost) < 0:
        raise Damaged("it holds a negative amount")
    return cost


def _balance(connection: sa.Connection, name: str) -> Balance | None:
    dataset = connection.scalar(sa.select(aliases.c.dataset).filter_by(alias=name)) or name
    total = connection.execute(budgets.select().filter_by(dataset=dataset)).first()
    rows = connection.execute(charges.select().filter_by(dataset=dataset).order_by("id")).all()
    if total is None:
        if rows or dataset != name:
            raise Damaged(f"it has lost the total of {dataset}")
        return None
    others = connection.scalars(sa.select(aliases.c.alias).filter_by(dataset=dataset).order_by("alias"))
    return Balance(dataset, _cost(total), tuple(Charge(row.date, row.name, _cost(row)) for row in rows), tuple(others))


def _folded(name: str) -> PurePath:
    return PurePath(unicodedata.normalize("NFD", name).casefold())
