"""What calamine does not tell of a sheet, read from the workbook's XML."""

import re
from xml.etree import ElementTree
from zipfile import ZipFile

Merge = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column), from 0

# A cell that is not of text, with a formula and then no value or an empty one.
_UNSAVED = re.compile(
    rb'<(\w+:|)c(?![^>]* t="str")(?: [^>]*)?><\1f\b[^>]*(?:/>|>[^<]*</\1f>)'
    rb"(?:<\1v ?/>|<\1v></\1v>)?</\1c>"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def count_unsaved_formulas(archive: ZipFile, title: str) -> int:
    """The formulas in a sheet of an .xlsx file that have no value. Empty text is a value."""
    if "xl/workbook.xml" not in archive.namelist():
        return 0
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    keys = [v for s in sheets if s.get("name") == title for k, v in s.items() if k.endswith("}id")]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    [target] = (link.attrib["Target"] for link in links if link.get("Id") in keys)
    xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    return len(_UNSAVED.findall(xml)) if b"f>" in xml else 0


def ods_merges(archive: ZipFile, title: str) -> list[Merge]:
    """The merged cells in a sheet of an .ods file."""
    xml = archive.read("content.xml")
    if b"-spanned" not in xml:
        return []
    tables = ElementTree.fromstring(xml).iter(f"{_TABLE}table")
    table = next(each for each in tables if each.get(f"{_TABLE}name") == title)
    merges, top = [], 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            down, across = (_count(cell, f"{way}-spanned") - 1 for way in ("rows", "columns"))
            if down or across:
                merges.append(((top, left), (top + down, left + across)))
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")
    return merges


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
