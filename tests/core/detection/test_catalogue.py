import unicodedata

import pytest

from odd_core.detection.catalogue import resolve_object
from odd_core.detection.types import ObjectInfo
from odd_core.errors import OddError

OBJECTS = [ObjectInfo("soda", "soda"), ObjectInfo("Soda", "Soda"), ObjectInfo("cup", "Café")]


def test_an_id_wins_and_other_spellings_must_fit_one_object():
    assert resolve_object("Soda", OBJECTS).id == "Soda"
    assert resolve_object(unicodedata.normalize("NFD", "CAFÉ"), OBJECTS).id == "cup"
    with pytest.raises(OddError, match='several objects are called "SODA"; the nearest ids are soda, Soda'):
        resolve_object("SODA", OBJECTS)
