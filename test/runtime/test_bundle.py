import json
import shutil

import pytest

from support.media import ROOT
from surg_assist.anticipation.pipeline import PresencePipeline
from surg_assist.errors import InputError
from surg_assist.runtime.bundle import load_bundle, shipped
from surg_assist.settings import AnticipationSettings


def config_of(folder):
    return load_bundle(folder).manifest.config


def edit(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda b: (b / "manifest.json").unlink(), "manifest.json: No such file"),
        (lambda b: (b / "manifest.json").write_text("{"), "can't read manifest.json"),
        (lambda b: (b / "manifest.json").write_text("[]"), "can't read manifest.json"),
        (lambda b: (b / "hazard.onnx").unlink(), "hazard.onnx: No such file"),
        (lambda b: (b / "weights.safetensors").write_bytes(b"x"), "safetensors is damaged"),
        (lambda b: edit(b, format_version=2, new=1), "needs a newer surg_assist"),
        (lambda b: edit(b, kind="tips"), "kind 'tips', not 'anticipation'"),
        (lambda b: edit(b, architecture="lstm"), "unknown architecture: lstm"),
        (lambda b: edit(b, config={}), "damaged manifest.json"),
        (lambda b: edit(b, config=config_of(b) | {"hidden": 7}), "doesn't run as"),
        (lambda b: edit(b, config=config_of(b) | {"tools": ["=1+1"]}), "tools.0: String should"),
        (lambda b: edit(b, networks=[]), "no 'hazard' network"),
    ],
)
def test_a_damaged_bundle_names_its_fault(tmp_path, damage, cause):
    bundle = shutil.copytree(shipped("anticipation"), tmp_path / "bundle")
    damage(bundle)
    with pytest.raises(InputError, match=cause):
        PresencePipeline(AnticipationSettings(anticipation_model=str(bundle)))


def test_the_shipped_bundles_have_cards_and_fit_35_mb():
    folders = [ROOT / "models" / kind for kind in ("tips", "recogniser", "anticipation")]
    assert all((folder / "README.md").is_file() for folder in folders)
    assert sum(file.stat().st_size for folder in folders for file in folder.iterdir()) <= 35e6
