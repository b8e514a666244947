"""The options that every command which spends budget has."""

from dataclasses import dataclass

from dpgeo.options.destination import DestinationOptions
from dpgeo.options.privacy import PersonOptions, SpendingOptions
from dpgeo.options.source import SourceOptions


@dataclass(kw_only=True)
class JobOptions(DestinationOptions, SpendingOptions, PersonOptions, SourceOptions):
    pass
