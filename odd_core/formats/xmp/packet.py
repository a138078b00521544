"""An XMP document, edited in place so that whatever odd does not know stays as it was."""

import re
from collections.abc import Iterable
from functools import cache
from typing import TypeAlias

from lxml import etree

from odd_core.errors import OddError

NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "odd": "urn:odd-detect:xmp/",
}

_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="{NAMESPACES["x"]}"><rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/></x:xmpmeta>
<?xpacket end="w"?>""".encode()
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")

Element: TypeAlias = etree._Element


class BrokenXmpError(OddError):
    """The bytes are not XMP that can be edited safely. The message is the cause."""


class Packet:
    """The top-level properties of one XMP document, by names such as `dc:subject`."""

    def __init__(self, data: bytes = _EMPTY) -> None:
        try:
            root = etree.fromstring(data, etree.XMLParser(resolve_entities=False))
        except etree.XMLSyntaxError as error:
            raise BrokenXmpError(f"not well-formed XML ({error.msg})") from error
        self._tree = root.getroottree()
        rdf = next(root.iter(qualified("rdf:RDF")), None)
        if rdf is None:
            raise BrokenXmpError("not XMP: it has no rdf:RDF element")
        self._rdf: Element = rdf

    def to_bytes(self) -> bytes:
        """Return the document as UTF-8."""
        etree.indent(self._tree, " ")
        return etree.tostring(self._tree, encoding="utf-8", pretty_print=True)

    def is_empty(self) -> bool:
        """Whether no property is left."""
        return all(_is_empty(node) for node in self._rdf)

    def element(self, name: str) -> Element | None:
        """Return the property, if it is written as an element."""
        tag = qualified(name)
        return next((child for node in self._rdf for child in node.iterchildren(tag)), None)

    def text(self, name: str) -> str | None:
        """Return a simple property, which may be written as an element or as an attribute."""
        if (element := self.element(name)) is not None:
            return element.text or ""
        tag = qualified(name)
        return next((node.get(tag) for node in self._rdf if tag in node.attrib), None)

    def set_text(self, name: str, value: str) -> None:
        """Set a simple property."""
        self.remove(name)
        self.add(name).text = value

    def items(self, name: str) -> list[str] | None:
        """Return the entries of a list, or None if there is no such property."""
        element = self.element(name)
        if element is not None and len(element):
            return [_value(item) for item in element.iter(qualified("rdf:li"))]
        lone = self.text(name)  # some programs write a list of one as plain text
        return None if lone is None else [lone.strip()] * bool(lone.strip())

    def extend(self, name: str, values: Iterable[str], kind: str) -> None:
        """Add entries to a list, which is made an `rdf:Bag` or `rdf:Seq`, as `kind` says, if it is new."""
        element = self.element(name)
        container = None if element is None else element.find("*")
        if container is None:
            values = [*(self.items(name) or ()), *values]
            self.remove(name)
            container = child(self.add(name), kind)
        for value in values:
            child(container, "rdf:li", value)

    def discard(self, name: str, values: Iterable[str]) -> None:
        """Take entries out of a list."""
        element, unwanted = self.element(name), set(values)
        for item in [] if element is None else list(element.iter(qualified("rdf:li"))):
            if _value(item) in unwanted:
                item.getparent().remove(item)

    def add(self, name: str) -> Element:
        """Add an empty property."""
        prefix = name.partition(":")[0]
        namespaces = {prefix: NAMESPACES[prefix]}
        description = next((node for node in self._rdf if namespaces.items() <= node.nsmap.items()), None)
        if description is None:
            # All descriptions of a packet must be about the same thing.
            about = qualified("rdf:about")
            subject = next((node.get(about) for node in self._rdf if node.get(about)), "")
            description = etree.SubElement(self._rdf, qualified("rdf:Description"), {about: subject}, namespaces)
        return child(description, name)

    def remove(self, name: str) -> None:
        """Remove a property, and its description if it was the last one there."""
        tag = qualified(name)
        for node in self._rdf.findall("*"):
            if (elements := node.findall(tag)) or tag in node.attrib:
                for element in elements:
                    node.remove(element)
                node.attrib.pop(tag, None)
                if _is_empty(node):
                    self._rdf.remove(node)


@cache
def qualified(name: str) -> str:
    """Return lxml's spelling of a name such as `dc:subject`."""
    prefix, _, local = name.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"


def child(parent: Element, name: str, text: str | None = None, using: str | None = None) -> Element:
    """Add an element under `parent`. `using` is the prefix of the attributes that it will get."""
    element = etree.SubElement(parent, qualified(name), nsmap={using: NAMESPACES[using]} if using else None)
    element.text = text
    return element


def xml_safe(text: str) -> str:
    """Return the text without the characters that XML cannot hold."""
    return _NOT_XML.sub(" ", text).strip()


def _value(item: Element) -> str:
    return (item.text or "").strip()


def _is_empty(description: Element) -> bool:
    return not len(description) and set(description.attrib) <= {qualified("rdf:about")}
