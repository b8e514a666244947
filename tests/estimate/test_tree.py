import numpy as np
import pytest

from dpgeo.estimate.tree import Tree


@pytest.fixture(params=[1, 2, 37, 3_000_000])
def cells(request):
    points = np.random.default_rng(0).integers(request.param, size=(400, 2)) - 17
    return np.unique(points, axis=0).T


def test_each_level_groups_cells_by_their_shifted_indices(cells):
    tree, counted = Tree(*cells), (cells - cells.min(axis=1, keepdims=True)).T
    for level in range(tree.height + 1):
        owners = tree.owners(tree.nodes(level))
        blocks = len(np.unique(counted >> level, axis=0))
        assert len(np.unique(np.column_stack([counted >> level, owners]), axis=0)) == blocks == owners.max() + 1
    assert len(tree.nodes(tree.height - 1)) == 1


def test_sums_agree_with_owners(cells):
    tree, values = Tree(*cells), np.arange(cells.shape[1]) ** 2.0
    for level in range(tree.height + 1):
        nodes = tree.nodes(level)
        assert np.array_equal(tree.sums(values)[nodes], np.bincount(tree.owners(nodes), values))


def test_replacing_nodes_by_their_children_keeps_a_partition_in_order(cells):
    tree, rng = Tree(*cells), np.random.default_rng(0)
    nodes = np.array([tree.root])
    for _ in range(30):
        before, nodes = nodes, tree.replaced(nodes, (rng.random(len(nodes)) < 0.7) & (tree.level[nodes] > 0))
        assert np.array_equal(np.cumsum(tree.size[nodes]), [*tree.start[nodes][1:], tree.cells])
        assert np.array_equal(tree.holding(before, nodes)[tree.owners(nodes)], tree.owners(before))


def test_a_cell_outside_the_nodes_has_no_owner():
    tree = Tree(np.array([0, 0, 1, 2]), np.array([0, 2, 1, 0]))
    assert tree.owners(tree.nodes(1)[[2, 0]]).tolist() == [1, -1, 1, 0]
