"""Files, frames and PostGIS, read as batches of points."""
