import json

import pytest

from support import media
from surg_assist.anticipation.pipeline import AnticipationPipeline
from surg_assist.anticipation.state_file import StateFile
from surg_assist.errors import InputError
from surg_assist.results.types import State, Status
from surg_assist.settings import AnticipationSettings

SETTINGS = AnticipationSettings(device="cpu", trigger_open=0.01, trigger_lead_time=420)
VERSION_1 = {
    "format_version": 1,
    "operation_id": "one",
    "saved_at": 1.8e9,
    "snapshot": {
        "model": "a@1",
        "epoch": 2,
        "origin_ns": 5,
        "history": 61.5,
        "state": [0.25],
        "last_trigger_id": 9,
        "closing": [
            {"trigger_id": 9, "instrument": "scissors", "event": 4, "reason": 3, "lead_time": 60}
            | {"probability": 0.3, "time_to_use": 90}
            | {"class_epistemic_variance": 0, "class_aleatoric_variance": 0.1}
        ],
    },
}


def test_a_restored_operation_goes_on_as_if_it_had_not_stopped(tmp_path):
    file = StateFile(tmp_path / "state")
    whole = AnticipationPipeline(SETTINGS)
    resumed = AnticipationPipeline(SETTINGS)
    for second in range(3):
        opened = whole.process(media.frame(second, 1e9 + second)).instruments
    file.save("one", whole.snapshot())
    resumed.restore(saved := file.load("one", whole.model, 600))
    assert (
        {t.trigger_id for t in saved.closing} == {one.trigger_id for one in opened} - {0} != set()
    )
    assert not resumed.unavailable(Status(State.WARMING_UP)).triggers
    assert resumed.snapshot() == saved  # So a second kill loses nothing either.
    for pipeline in (whole, resumed):
        assert pipeline.unavailable(Status(State.NO_INPUT)).triggers == saved.closing
    assert resumed.process(media.frame(5, 1e9 + 40)) == whole.process(media.frame(5, 1e9 + 40))
    resumed.restore(saved)
    assert resumed.process(media.frame(5, 1e9 + 700)) is None  # It may be a lone outlier.
    assert resumed.process(media.frame(6, 1e9 + 701)).history == 0


def test_a_version_1_file_resumes_only_its_own_operation_in_time(tmp_path):
    (tmp_path / "state").write_text(json.dumps(VERSION_1))
    file = StateFile(tmp_path / "state")
    saved = file.load("one", "a@1", 1e12)
    assert (saved.history, saved.closing[0].event.name) == (61.5, "CANCEL")
    assert "operation 'one'" in file.load("two", "a@1", 1e12)
    assert "model a@1" in file.load("one", "a@2", 1e12)
    (tmp_path / "state").write_text(json.dumps(VERSION_1 | {"saved_at": 1e9}))
    assert "older than max_pause" in file.load("one", "a@1", 600)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("notes", "is not one"), ("[]", "is not one"), ('{"format_version": 2}', "needs a newer")],
)
def test_any_other_file_is_refused(tmp_path, content, cause):
    (tmp_path / "state").write_text(content)
    with pytest.raises(InputError, match=cause):
        StateFile(tmp_path / "state").load("", "a@1", 600)
