"""A large public layer, such as all addresses, which dpgeo reads where it is stored."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessing, QgsProcessingException, QgsProcessingParameterVectorLayer

from .call import Call
from .declaration import Option
from .origin import origin_of
from .points import chosen_layer
from .tool import Tool
from .values import crs_text


def parameters(option: Option, tool: Tool) -> list[Any]:
    kinds = [QgsProcessing.SourceType.TypeVectorPoint]
    return [QgsProcessingParameterVectorLayer(option.key, option.label, kinds, optional=not option.required)]


def read(option: Option, call: Call) -> None:
    if not call.given(option.key):
        return
    layer = chosen_layer(call, option.key)
    origin = origin_of(layer)
    if origin.reading is None or {"where", "query"} & origin.reading.keys() or layer.isModified():
        raise QgsProcessingException(
            f"“{option.label}” must be a whole, saved layer. Export {layer.name()} to a GeoPackage, and choose that."
        )
    details = {"": origin.source, "_layer": origin.layer, "_table": origin.table, "_crs": crs_text(layer.crs())}
    call.options.update({option.name + suffix: value for suffix, value in details.items()})
