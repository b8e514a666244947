"""QGIS styles for each layer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Style:
    name: str
    description: str
    qml: str
    default: bool


def layer_styles(key: str, frame: Any, metadata: Mapping[str, Any]) -> list[Style]:
    return []
