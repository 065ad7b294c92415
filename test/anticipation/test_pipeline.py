import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from support import media
from surg_assist.anticipation.pipeline import AnticipationPipeline, PresencePipeline
from surg_assist.errors import InputError
from surg_assist.frames.tables.tool_table import read_tool_table
from surg_assist.results.types import Assistance, Event, Reason, State
from surg_assist.runtime.bundle import shipped
from surg_assist.settings import AnticipationSettings

SCISSORS = media.INSTRUMENTS.index("scissors")
SETTINGS = AnticipationSettings(device="cpu")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "table.txt"
    path.write_text(media.operation())
    return read_tool_table(path)


def play(pipeline, table, seconds):
    return [pipeline.observe(table.presence[second], second * 10**9) for second in seconds]


def test_the_clipper_announces_the_scissors(table):
    results = play(PresencePipeline(SETTINGS), table, range(700))
    early, clipping, cutting = (results[second].instruments[SCISSORS] for second in (200, 595, 620))
    assert early.time_to_use > 160 > 100 > clipping.time_to_use > 5 > cutting.time_to_use
    assert clipping.time_aleatoric_std > clipping.time_epistemic_std > 0
    states = [one.assistance_state for one in (early, clipping, cutting)]
    assert states == [Assistance.IDLE, Assistance.PREPARING, Assistance.IN_USE]
    assert clipping.trigger_id == cutting.trigger_id > 0
    for one in (one for result in results for one in result.instruments):
        assert 0 <= one.time_lower <= one.time_upper <= 180
        assert one.p_present + one.p_anticipating + one.p_background == pytest.approx(1)
        assert one.p_within == sorted(one.p_within)


def test_a_reset_closes_triggers_and_forgets_the_operation(table):
    pipeline = PresencePipeline(SETTINGS)
    first = play(pipeline, table, range(596))
    closed = {(one.instrument, one.event, one.reason) for one in pipeline.reset()}
    assert ("scissors", Event.CANCEL, Reason.RESET) in closed
    again = play(pipeline, table, range(3))
    assert again[2].instruments[SCISSORS].time_to_use == first[2].instruments[SCISSORS].time_to_use


def test_a_pause_counts_as_time_until_it_is_too_long(table):
    pipeline = PresencePipeline(SETTINGS)
    assert [r.history for r in play(pipeline, table, [0, 1, 90, 699])] == [0, 1, 90, 0]
    assert pipeline.epoch == 1


def test_a_horizon_past_the_model_is_refused():
    with pytest.raises(InputError, match=r"horizon: 600 s .* 420 s"):
        PresencePipeline(AnticipationSettings(horizon=600))


@pytest.mark.parametrize("fps", [1, 3, 29.97])
def test_the_first_frame_of_each_second_is_answered(fps):
    pipeline = AnticipationPipeline(SETTINGS)
    results = [pipeline.process(media.frame(i % 9, 1e9 + i / fps)) for i in range(round(3.2 * fps))]
    answered = [result.history for result in results if result]
    assert np.floor(np.add(answered, 1e-3)).tolist() == list(range(len(answered)))
    assert len(answered) >= 3


def test_a_dark_view_keeps_the_history():
    pipeline = AnticipationPipeline(SETTINGS)
    pipeline.process(media.frame(0, 0))
    dark = pipeline.process(replace(media.frame(0, 1), image=np.zeros((99, 99, 3), np.uint8)))
    assert (dark.status.state, dark.instruments) == (State.NO_VIEW, [])
    assert pipeline.process(media.frame(1, 2)).history == 2


def test_no_output_depends_on_a_later_frame():
    pipeline, runs = AnticipationPipeline(SETTINGS), []
    for later in (3, 50):
        pipeline.reset()
        results = [pipeline.process(media.frame(i, t)) for t, i in enumerate([0, 10, 20, later])]
        runs.append(
            [(r.tool_presence, [one.time_to_use for one in r.instruments]) for r in results]
        )
    assert runs[0][:3] == runs[1][:3]
    assert runs[0][3] != runs[1][3]


def test_a_fault_loses_neither_the_history_nor_a_closing_trigger(table):
    pipeline = PresencePipeline(SETTINGS)
    play(pipeline, table, range(596))
    with pytest.raises(FloatingPointError):
        pipeline.observe(np.full(7, np.nan), 596 * 10**9)
    assert play(pipeline, table, [597])[0].instruments[SCISSORS].time_to_use < 100
    with pytest.raises(FloatingPointError):
        pipeline.observe(np.full(7, np.nan), 5000 * 10**9)
    assert Event.CANCEL in {one.event for one in pipeline.close_triggers(Reason.INPUT_LOST)}


def test_one_black_frame_cancels_nothing_but_a_lasting_darkness_does():
    eager = AnticipationSettings(device="cpu", trigger_open=0.01, trigger_lead_time=420)
    pipeline = AnticipationPipeline(eager)

    def dark(time):
        black = np.zeros_like(media.frame(0).image)
        return pipeline.process(replace(media.frame(0, time), image=black))

    opened = {one.trigger_id for one in pipeline.process(media.frame(0, 0)).triggers}
    assert opened
    for start in (1, 2, 3):
        assert dark(start).triggers == []
        assert pipeline.process(media.frame(start, start + 0.5)).status.ok
    assert [dark(time).triggers for time in (4, 4.5, 5)] == [[], [], []]
    closed = dark(5.5).triggers
    assert opened <= {one.trigger_id for one in closed if one.reason == Reason.INPUT_LOST}


def test_a_bundle_for_another_procedure_says_what_it_needs():
    with pytest.raises(InputError, match=r"cataract has no recogniser.*presence_source:=topic"):
        AnticipationPipeline(AnticipationSettings(anticipation_model="cataract"))


def test_an_input_that_this_version_cannot_make_is_refused(tmp_path):
    shutil.copytree(shipped("anticipation"), tmp_path / "bundle")
    path = tmp_path / "bundle/manifest.json"
    manifest = json.loads(path.read_text())
    manifest["preprocessing"]["elapsed"] = "minutes"
    path.write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="'elapsed' input made as 'minutes'"):
        PresencePipeline(AnticipationSettings(anticipation_model=str(path.parent)))


def test_the_default_recogniser_is_the_tip_model_or_one_that_needs_no_trunk(
    trunk_folder, tmp_path, monkeypatch
):
    assert AnticipationPipeline(SETTINGS).model.startswith("general@")
    monkeypatch.setenv("SURG_ASSIST_CACHE", str(tmp_path))
    pipeline = AnticipationPipeline(SETTINGS)
    assert pipeline.model.startswith("recogniser@")
    assert pipeline.process(media.frame(0)).status.ok


def test_a_recogniser_of_other_tools_gives_their_presence_until_there_is_a_forecaster(tmp_path):
    own = shutil.copytree(shipped("recogniser"), tmp_path / "own")
    manifest = json.loads((own / "manifest.json").read_text())
    manifest["config"]["tools"][2] = "stapler"
    (own / "manifest.json").write_text(json.dumps(manifest))
    pipeline = AnticipationPipeline(AnticipationSettings(recogniser_model=str(own)))
    result = pipeline.process(media.frame(0))
    assert (result.status.ok, result.instruments, result.triggers) == (True, [], [])
    assert (result.tool_names[2], len(result.tool_presence)) == ("stapler", 7)
    assert "no forecasts, phases or triggers" in pipeline.warnings()[0]
    named = AnticipationSettings(recogniser_model=str(own), anticipation_model="workflow")
    with pytest.raises(InputError, match="doesn't recognise hook"):
        AnticipationPipeline(named)
