"""From noisy counts to clusters, with their outlines, hulls and statistics."""

from dpgeo.clusters.finding import Clustering, Interval, find_clusters

__all__ = ["Clustering", "Interval", "find_clusters"]
