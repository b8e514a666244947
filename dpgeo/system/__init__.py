"""Disks, paths, threads, clocks and GDAL's settings: what differs from one machine to the next."""
