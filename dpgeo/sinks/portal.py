"""GeoParquet and GeoJSON."""

FORMATS = {}
load = PortalFiles = None
