"""Gather each person's visits into places, so that a hundred nights at home give one masked point and not a hundred."""

import numpy as np
import pyarrow as pa

from dpgeo.arrays import Ints
from dpgeo.masking.records import Records

_ODD = np.uint64(0x9E3779B97F4A7C15)
_APART = 1e9
"""Metres between two people along a fourth axis, which keeps their visits from being neighbours."""


def anchors(records: Records, zone: Ints, reach: float) -> Ints:
    """For each row, the row that stands for its place: one of the same person and zone, within 1.5 `reach` metres.

    The busiest spot takes all within reach of it, then the busiest of the rest, and so on. A grid would cut through
    the cloud of fixes round a home, and chaining would make a whole track one place. Row order plays no part.
    """
    if records.person is None:
        return np.arange(len(records))
    owner = _numbered(np.column_stack([records.person, zone]))
    node = _numbered(np.column_stack([owner, np.floor(records.space * (4 / reach)).astype(np.int64)]))
    visits = np.bincount(node)
    # An order of spots that favours no side, and that later rows seldom change.
    mixed = records.spot.astype(np.uint64) * _ODD
    mixed = (mixed ^ mixed >> np.uint64(32)) * _ODD
    least = np.full(len(visits), np.iinfo(np.uint64).max)
    np.minimum.at(least, node, mixed)
    chosen = np.flatnonzero(mixed == least[node])
    row = np.empty(len(visits), np.int64)
    row[node[chosen]] = chosen

    from scipy.spatial import KDTree

    order = np.argsort(-visits << 40 | (least >> np.uint64(24)).astype(np.int64))
    ranked = row[order]
    tree = KDTree(np.c_[records.space[ranked], owner[ranked] * _APART], balanced_tree=False, compact_nodes=False)
    anchor = np.empty_like(row)
    anchor[order] = ranked[_leaders(len(ranked), tree.query_pairs(reach, output_type="ndarray"))]
    return anchor[node]


def _numbered(rows: Ints) -> Ints:
    """Numbers from 0 that are the same exactly where the rows are."""
    data = pa.py_buffer(np.ascontiguousarray(rows, np.int64))
    packed = pa.Array.from_buffers(pa.binary(8 * rows.shape[1]), len(rows), [None, data])
    return np.asarray(packed.dictionary_encode().indices, np.int64)


def _leaders(count: int, pairs: Ints) -> Ints:
    """Each node's leader. Lower nodes lead first, and `pairs` lists neighbours with the lower one first."""
    leader = np.full(count, count)
    low, high = pairs.T
    while (free := leader == count).any():
        leads = free.copy()
        leads[high] = False
        leader[leads] = np.flatnonzero(leads)
        np.minimum.at(leader, high[leads[low]], low[leads[low]])
        still = (leader[low] == count) & (leader[high] == count)
        low, high = low[still], high[still]
    return leader
