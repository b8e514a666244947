"""From noisy counts to clusters, with their outlines, hulls and statistics."""

from dpgeo.clusters.chance import Chance
from dpgeo.clusters.finding import Clustering, Interval, find_clusters

__all__ = ["Chance", "Clustering", "Interval", "find_clusters"]
