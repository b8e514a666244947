"""The plugin and its one provider."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from processing.core.ProcessingConfig import ProcessingConfig, Setting
from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from . import interpreter
from .algorithm import CommandAlgorithm
from .catalogue import TOOLS
from .load import LoadRelease


class Provider(QgsProcessingProvider):  # type: ignore[misc]
    def id(self) -> str:
        return "dpgeo"

    def name(self) -> str:
        return "dpgeo"

    def icon(self) -> Any:
        return QIcon(str(Path(__file__).with_name("icon.svg")))

    def load(self) -> bool:
        ProcessingConfig.settingIcons[self.name()] = self.icon()
        caption = "Python that runs dpgeo (blank: QGIS's own)"
        ProcessingConfig.addSetting(Setting(self.name(), interpreter.SETTING, caption, "", valuetype=Setting.FILE))
        ProcessingConfig.readSettings()
        self.refreshAlgorithms()
        return True

    def unload(self) -> None:
        ProcessingConfig.removeSetting(interpreter.SETTING)

    def loadAlgorithms(self) -> None:
        for tool in TOOLS:
            self.addAlgorithm(CommandAlgorithm(tool))
        self.addAlgorithm(LoadRelease())


class Plugin:
    def initProcessing(self) -> None:
        self._provider = Provider()
        QgsApplication.processingRegistry().addProvider(self._provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider(self._provider.id())
