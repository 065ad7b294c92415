import pytest

from support import pages
from support.browser import chromium
from surg_assist.labelling.folder import open_folder


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def folder(tmp_path):
    with open_folder(tmp_path / "labels") as folder:
        pages.fill_folder(folder, 4)
        yield folder
