import pytest

from support.mail import Site


@pytest.fixture
def site(store, tmp_path):
    return Site(tmp_path, store.path)
