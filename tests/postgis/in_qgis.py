"""Run by QGIS's Python: open the tables given, as a reader would, and print what QGIS makes of each."""

import json
import sys

from qgis.core import QgsApplication, QgsVectorLayer


def describe(connection, table):
    layer = QgsVectorLayer(f'{connection} table="dpgeo"."{table}" (geom)', table, "postgres")
    return [layer.crs().authid(), len(list(layer.getFeatures())), layer.renderer().type(), layer.metadata().abstract()]


if __name__ == "__main__":
    application = QgsApplication([], False)
    application.initQgis()
    print(json.dumps([describe(sys.argv[1], table) for table in sys.argv[2:]]), flush=True)
    application.exitQgis()
