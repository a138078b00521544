import pytest

from odd_core import Index, find_duplicates
from tests.pictures import encode


@pytest.fixture
def groups_of(tmp_path):
    """Save pictures under their names, and group them."""

    def group(**pictures):
        for name, picture in pictures.items():
            (tmp_path / name).write_bytes(picture if isinstance(picture, bytes) else encode(picture.copy()))
        return find_duplicates(Index.of(sorted(tmp_path.iterdir())))

    return group
