"""The config's word on exact pins that `pins.yaml` does not track."""

from typing import NamedTuple

from fork.model.document import Document
from fork.model.patterns import Pattern
from fork.model.yaml_nodes import Node

PINS_KEYS = ("pins",)


class PinsConfig(NamedTuple):
    ignore: tuple[Pattern, ...] = ()


def read_pins_config(document: Document, top: dict[str, Node]) -> PinsConfig:
    fields = document.fields(top.get("pins"), optional=("ignore",))
    return PinsConfig(document.patterns(fields.get("ignore")))
