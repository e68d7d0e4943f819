"""The price list: what each column costs, and the fees that panels of columns share."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from swarm_ray.config.data import DataOptions, FileOptions
from swarm_ray.config.search import SearchOptions
from swarm_ray.core.cost import Cost
from swarm_ray.data.cleaning import read_amounts
from swarm_ray.data.formats import ReadRequest, read_table
from swarm_ray.data.spelling import blank_missing, find_spellings, fold_name, tidy, unify
from swarm_ray.data.table import RawTable
from swarm_ray.errors import InputError, did_you_mean, listed
from swarm_ray.files.spreadsheet import as_cell

_READING = DataOptions(categorical=["feature", "panel"], file=FileOptions(header=True))


class Price(NamedTuple):
    cost: float
    panel: str  # empty for a column that is in none
    panel_cost: float


@dataclass(frozen=True)
class PriceList:
    HEADER = ("feature", "cost", "panel", "panel_cost")

    by_column: dict[str, Price]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Under `HEADER`."""
        for name, (cost, panel, fee) in self.by_column.items():
            yield name, cost, panel, fee if panel else None

    def fingerprint(self) -> str:
        """Of the cells as a run folder saves them, so that its copy has the same one."""
        cells = [tuple(map(as_cell, row)) for row in self.rows()]
        return hashlib.sha256(repr(cells).encode()).hexdigest()

    def cost(
        self,
        columns: list[list[str]],
        is_whole: Sequence[bool],
        keep: Sequence[int],
        limits: SearchOptions,
    ) -> Cost:
        """That of features which are each made from some `columns`: all of them, or a part such as
        a term.
        """
        names = list(dict.fromkeys(name for own in columns for name in own))
        if unpriced := [name for name in names if name not in self.by_column]:
            raise InputError(f"the costs give no price for {listed(unpriced)}; 0 makes one free")
        prices = {("nothing", ""): 0.0}
        for name, price in self.by_column.items():
            prices["column", name], prices["panel", price.panel] = price.cost, price.panel_cost
        number = {item: at for at, item in enumerate(prices)}
        items = np.zeros((len(columns), 2 * max(map(len, columns))), np.intp)
        for row, own in zip(items, columns, strict=True):
            panels = dict.fromkeys(filter(None, (self.by_column[name].panel for name in own)))
            needed = [*(("column", name) for name in own), *(("panel", each) for each in panels)]
            row[-len(needed) :] = [number[item] for item in needed]
        cost = Cost(
            np.inf if limits.budget is None else limits.budget,
            np.array(list(prices.values())),
            items,
            self._bundles(columns, is_whole),
            limits.max_features or np.inf,
        )
        _require_enough(cost, columns, np.array(keep, np.intp))
        return cost

    def _bundles(self, columns: list[list[str]], is_whole: Sequence[bool]) -> np.ndarray:
        """A panel whose columns cost nothing beyond its fee is kept or dropped whole."""
        itemised = {"", *(price.panel for price in self.by_column.values() if price.cost)}
        bundles, first_of = np.arange(len(columns)), dict[str, int]()
        for feature, own in enumerate(columns):
            panel, *others = {self.by_column[name].panel for name in own}
            if is_whole[feature] and not others and panel not in itemised:
                bundles[feature] = first_of.setdefault(panel, feature)
        return bundles


def _require_enough(cost: Cost, columns: list[list[str]], keep: np.ndarray) -> None:
    needed, what = keep, "the kept features"
    if not len(keep):
        needed, what = cost.shares(among=1).argmin(0, keepdims=True), "the cheapest feature"
    if not cost.allows(least := cost.total(needed)):
        names = listed([columns[feature][0] for feature in needed])
        raise InputError(
            f"the budget of {cost.budget:.12g} is below the cost of {what} ({names}), {least:.12g}"
        )


def read_costs(source: Any, budget: float | None, columns: list[str]) -> PriceList | None:
    """From a file, a frame, or a mapping from names to costs. `columns` are those of the data."""
    if source is None:
        if budget is not None:
            raise InputError("a budget needs costs; to limit the size, use max_features")
        return None
    table = _as_table(source)
    places = find_spellings(PriceList.HEADER, table.names, fold_name).tolist()
    at = dict(zip(PriceList.HEADER, places, strict=True))
    if at["feature"] < 0 or max(at["cost"], at["panel_cost"]) < 0:
        raise InputError(
            f"{table.source} needs the columns 'feature' and 'cost'; it has {listed(table.names)}"
        )
    if at["panel"] >= 0 > at["panel_cost"] and len(table.names) > 3:
        table.find("panel_cost", "the panels' fees")  # a misspelled one would make them free
    names = table.cells(at["feature"]).map(tidy).strings().tolist()
    panels = [""] * len(names)
    if at["panel"] >= 0:
        panels = unify(blank_missing(table.cells(at["panel"]))).strings().tolist()
    costs, fees = (_amounts(table, at[key], names) for key in ("cost", "panel_cost"))
    fee_of = _fees(table, at["panel_cost"], panels, fees)
    itemised = {panel for panel, cost in zip(panels, costs, strict=True) if cost > 0}
    by_column = {}
    for row, place in enumerate(find_spellings(names, columns, fold_name).tolist()):
        name, panel, cost = names[row], panels[row], costs[row]
        if not (name or panel) and np.isnan(cost):
            continue
        if place < 0:
            problem = f"the data has no column {name!r}{did_you_mean(name, columns[:20_000])}"
        elif columns[place] in by_column:
            problem = f"{name!r} is listed twice"
        elif np.isnan(cost) and (panel in itemised or panel not in fee_of):
            problem = f"{name!r} has no price; 0 makes it free"
        else:
            own = float(np.nan_to_num(cost))
            by_column[columns[place]] = Price(own, panel, fee_of.get(panel, 0.0))
            continue
        raise table.error_at(at["feature"], row, problem)
    return PriceList(by_column)


def _as_table(source: Any) -> RawTable:
    if isinstance(source, str | os.PathLike):
        return read_table(source, ReadRequest(_READING, labelled=False))
    is_mapping = hasattr(source, "items") and not hasattr(source, "columns")
    if is_mapping and not any(np.ndim(price) for _, price in source.items()):
        source = [{"feature": str(name), "cost": price} for name, price in source.items()]
    try:
        table = read_table(source, ReadRequest(_READING, labelled=False))
    except InputError:
        raise InputError("costs must be a file, a frame, or a mapping of names to costs") from None
    table.source = "costs"
    return table


def _amounts(table: RawTable, position: int, names: list[str]) -> list[float]:
    """NaN where a cell is empty."""
    if position < 0:
        return [np.nan] * len(names)
    amounts, _ = read_amounts(table, position, _READING.file)
    for row in np.flatnonzero(amounts < 0).tolist():
        raise table.error_at(
            position, row, f"{names[row]!r} has a negative price, {amounts[row]:g}"
        )
    return amounts.tolist()


def _fees(table: RawTable, position: int, panels: list[str], fees: list[float]) -> dict[str, float]:
    """By panel. One of its rows is enough to give the fee."""
    fee_of: dict[str, float] = {}
    for row, (panel, fee) in enumerate(zip(panels, fees, strict=True)):
        if not panel and fee > 0:
            raise table.error_at(position, row, f"the fee {fee:g} is for no panel; name one")
        if panel and fee >= 0 and fee_of.setdefault(panel, fee) != fee:
            problem = f"the panel {panel!r} has two fees, {fee_of[panel]:g} and {fee:g}"
            raise table.error_at(position, row, problem)
    return fee_of
