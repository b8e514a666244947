"""Notice a region that QGIS has derived from the points. dpgeo cannot: it is given only the numbers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from qgis.core import QgsCoordinateTransform, QgsCsException, QgsProcessingException

ZOOM_MARGIN = 1.05
"""How much wider than a layer the map is after Zoom to Layer."""
_REMEDY = "Use a public boundary, such as the city's, or draw a rectangle of your own."


def edges(box: Any) -> tuple[float, float, float, float]:
    return box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum()


def refuse_if_from_points(box: Any, crs: Any, points: Any, context: Any) -> None:
    if points is None or not points.isSpatial():
        return
    slack = _slack(box, crs.isGeographic())
    for own in _extents(points, crs, context):
        if all(abs(a - b) <= slack for a, b in zip(edges(box), edges(own))):
            raise QgsProcessingException(
                f"The region is the extent of {points.name()} itself. Each of its edges runs through someone's "
                f"point, and the published grid would give those away. Nothing was spent. {_REMEDY}"
            )
        fitted = min(abs(box.width() - ZOOM_MARGIN * own.width()), abs(box.height() - ZOOM_MARGIN * own.height()))
        if max(fitted, box.center().distance(own.center())) <= 2 * slack:
            raise QgsProcessingException(
                f"The region is the map's view, zoomed to the extent of {points.name()}. Its edges follow from the "
                f"outermost people's points, and would give those away. Nothing was spent. {_REMEDY}"
            )


def _extents(points: Any, crs: Any, context: Any) -> Iterator[Any]:
    transform = QgsCoordinateTransform(points.crs(), crs, context.transformContext())
    for box in (points.extent(), *([points.boundingBoxOfSelected()] if points.selectedFeatureCount() else [])):
        with suppress(QgsCsException):
            yield transform.transformBoundingBox(box)


def _slack(box: Any, degrees: bool) -> float:
    """How far rounding may have moved the edges. Round numbers get no slack: many points fill any region to its rim."""
    fewest, most = (4, 8) if degrees else (1, 3)
    digits = next((n for n in range(most) if all(round(edge, n) == edge for edge in edges(box))), most)
    return 10.0 ** -(digits if digits >= fewest else most)
