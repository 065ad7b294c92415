import os
from pathlib import Path

import pytest
from hypothesis import settings

from support import media
from surg_assist.runtime import trunk

# Two workers share the cores, and each has a ROS domain of its own.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["ROS_DOMAIN_ID"] = str(40 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("SURG_ASSIST_DATA", media.ROOT / "../shared/data")).resolve()
    if not (folder / "endovis15").is_dir():
        pytest.skip("the real data sets are missing: set SURG_ASSIST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """2.4 s of the simulator, as a video."""
    return media.write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", media.pictures(60))


@pytest.fixture(scope="session")
def trunk_folder():
    """The real cache, for the tests of the general model."""
    if problem := trunk.trunk_problem():
        pytest.skip(f"{problem}; {trunk.REMEDY}")
    return trunk.trunk_folder()
