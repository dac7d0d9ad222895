import pytest

from tests.support import Shop


@pytest.fixture
def shop(tmp_path):
    """A repository with one commit, and a state folder of its own. No daemon runs until it is asked for."""
    shop = Shop(tmp_path)
    yield shop
    shop.shut_down()
