"""Private clusterings to compare with. Their noise is not secure, so they are for measuring accuracy alone."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import expit


def laplace_k_means(points, half_width, k, epsilon, rng, rounds=5):
    """Lloyd's algorithm on noisy counts and sums, for points in a public square about the origin."""
    scaled = points / half_width
    centres = rng.uniform(-0.5, 0.5, (k, 2))
    for _ in range(rounds):
        nearest = KDTree(centres).query(scaled)[1]
        sums = np.stack([np.bincount(nearest, weights, k) for weights in (None, *scaled.T)], axis=1)
        sums = sums + rng.laplace(0, 3 * rounds / epsilon, sums.shape)  # a point adds 1, |x| and |y|
        centres = np.clip(sums[:, 1:] / np.maximum(sums[:, :1], 1), -1, 1)
    return KDTree(centres).query(scaled)[1] + 1


def exponential_dbscan(points, half_width, radius, least, epsilon, rng):
    """DBSCAN over public sites, each made a core by the exponential mechanism on the points within `radius`.

    The sites are `radius` apart, so a point is strictly within reach of four at most. Label 0 is noise.
    """
    axis = np.arange(-half_width, half_width, radius)
    sites = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    near = KDTree(points).query_ball_point(sites, radius * (1 - 1e-9), return_length=True)
    cores = KDTree(sites[rng.random(len(sites)) < expit(epsilon * (near - least) / 4)])
    if not cores.n:
        return np.zeros(len(points), int)
    labels = connected_components(cores.sparse_distance_matrix(cores, 1.5 * radius))[1] + 1
    return np.append(labels, 0)[cores.query(points, distance_upper_bound=radius)[1]]
