from dataclasses import fields, is_dataclass

import pytest

from mistwood.files.models.codec import PARTS


@pytest.mark.parametrize("tag", PARTS)
def test_a_part_lists_every_field_of_its_type_once(tag):
    """A field that is left out is not saved, and silently loads as its default."""
    kind, listed = PARTS[tag]
    own = [field.name for field in fields(kind)] if is_dataclass(kind) else kind._fields
    assert sorted(listed.values()) == sorted(own)
