"""The XML of FlowJo's workspaces and matrices."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from kinetics_core import InputError


def parse_xml(content: bytes, label: str) -> Element:
    """Return the root, with the namespaces taken off all tags and attributes."""
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(
            f"{label} is not whole XML ({error}). Save it again from FlowJo 10.", file=label
        ) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
    return root
