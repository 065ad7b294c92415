import os

import pytest

# scripts/rosenv sets this, and with it the built workspace and DDS that stays on this machine.
if os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") not in ("SYSTEM_DEFAULT", "LOCALHOST"):
    pytest.skip("the nodes' tests need make test or scripts/rosenv", allow_module_level=True)

from support.ros import Rig


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    """For nodes that all of a file's tests use."""
    with Rig(tmp_path_factory.mktemp("rig")) as rig:
        yield rig
