"""`synthesize` without the ledger, again and again on rows that are read once: for `evaluate` and `audit`.

Nothing here is charged, so nothing from here may be published.
"""

from contextlib import closing

import numpy as np
import pandas as pd
import pyarrow as pa

from dpgeo.arrays import Floats, Ints
from dpgeo.options.synthesis import SynthesizeOptions
from dpgeo.private.account import Account
from dpgeo.sources import open_source
from dpgeo.synthesis.axes import Coded
from dpgeo.synthesis.comparing import Comparison, blocks_of
from dpgeo.synthesis.fields import Field, Times
from dpgeo.synthesis.layer import row_count
from dpgeo.synthesis.modelling import Model, fit
from dpgeo.synthesis.pipeline import fields_of, gather, wanted_by
from dpgeo.synthesis.reading import CELL, variables_of
from dpgeo.synthesis.wide import coarse


def _codes(own: Field, column: object) -> list[Ints]:
    values = pa.array(column, from_pandas=True)
    return own.encode(values if isinstance(own, Times) else values.cast("string" if own.kind == "text" else "double"))[
        0
    ]


class Rehearsal:
    def __init__(self, options: SynthesizeOptions) -> None:
        self._options, self._fields, self._rng = options, fields_of(options), np.random.default_rng()
        with closing(open_source(options, wanted_by(options, self._fields))) as source:
            self._rows, self._grid = gather(source, self._fields, options)
            self.files = source.files
        self.census = self._rows.census

    def model(self) -> Model:
        """With fresh noise."""
        account = Account(self._options.epsilon, self._options.delta)
        return fit(self._rows, self._fields, self._grid, account, self._options, self._rng)

    def compare(self) -> dict[str, pd.DataFrame]:
        """Draw one synthetic layer, and compare it with the real rows. The result has tables by title."""
        model = self.model()
        count = self._options.rows or row_count(model.describe()["total"])
        columns, cells = model.draw(count, self._rng)
        variables = [each for each in variables_of(self._fields) if each.field in model.fields]
        codes = [each for name, own in model.fields.items() for each in _codes(own, columns[name])]
        drawn = {variable.column: each for variable, each in zip(variables, codes, strict=True)}
        axes = {variable.name: coarse(variable) for variable in variables}
        if place := self._grid and blocks_of(self._grid):
            drawn[CELL], axes["(location)"] = np.asarray(cells), place
        real = Coded(dict(enumerate(self._rows.columns)), self.census.kept, remember=True)
        comparison = Comparison(real, Coded(drawn, count, remember=True), axes, self._rng)
        tables = {"Marginals": comparison.marginals()}
        if place:
            tables["Area counts by category"] = comparison.areas(place, variables, self._fields)
        if len(axes) > 1 and real.rows > 1:
            # Without a target, the last column of categories is predicted.
            named = [each for each in variables if each.field == self._options.target]
            plain = [each for each in variables if not each.ordered and each.name == each.field]
            tables["Classifier"] = comparison.classifier((named[:1] or plain or variables)[-1].name)
        return tables

    def figures(self) -> Floats:
        """What one model with fresh noise would draw rows from, as numbers in a fixed order, before rescaling."""
        model = self.model()
        families = {each.child.variable.column: each for each in model.network}
        figures = [[model.total, model.capping.cap, model.capping.factor], [] if model.counts is None else model.counts]
        variables = variables_of(self._fields)
        for variable in variables:
            counts, given = np.zeros(variable.size + variable.spare), np.zeros(len(variables) + 1)
            if family := families.get(variable.column):
                counts[family.child.codes] = family.child.chances * model.total
                given[[each.variable.column for each, _ in family.parents if each.variable.column < len(given)]] = 1
            first = family.chances[0, 0] if family else 0
            figures += [counts, given, [first * model.total]]
        if model.components:
            figures += [model.components.mean, model.components.reach, model.components.residual]
        return np.concatenate(figures)
