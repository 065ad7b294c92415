"""The model of Rivoir et al., from a folder laid out as Cholec80 ships to a served bundle."""

import math

import numpy as np
import onnxruntime
import pytest
import torch

from support import media
from support.commands import inside, refusal, report_of, rows, works
from support.recipes import training
from surg_assist.anticipation.paper.config import PaperConfig
from surg_assist.anticipation.paper.network import PaperNetwork, average_pool
from surg_assist.anticipation.pipeline import AnticipationPipeline
from surg_assist.evaluation.labels import boxes_of_videos
from surg_assist.frames.frame import Frame
from surg_assist.runtime.bundle import load_bundle
from surg_assist.runtime.torch_backend import load_weights
from surg_assist.settings import AnticipationSettings
from surg_assist_training.cookbook import read_recipe
from surg_assist_training.loop import Run
from surg_assist_training.paper.composite import Compositor
from surg_assist_training.paper.data import Sequence
from surg_assist_training.paper.train import anticipation_loss, predict

SMALL = {"width": 64, "height": 64, "channels": [8] * 5, "dense": 16, "lstm": 16, "samples": 3}
NETWORK = SMALL | {"instruments": ["scissors"], "horizon": 10}


def operation(cue):
    """The picture turns green eight seconds before the scissors come, and red while they stay."""
    pictures = np.random.default_rng(cue).integers(0, 60, (cue + 24, 64, 64, 3), np.uint8)
    pictures[cue : cue + 8, ..., 1] += 150
    pictures[cue + 8 : cue + 12, ..., 2] += 150
    return pictures, media.tool_table(len(pictures), Scissors=range(cue + 8, cue + 12))


@pytest.fixture(scope="module")
def cholec80(tmp_path_factory):
    root = tmp_path_factory.mktemp("cholec80")
    for folder in ("videos", "tool_annotations", "phase_annotations"):
        (root / folder).mkdir()
    for number, cue in ((1, 30), (2, 6), (3, 19), (4, 41), (7, 25)):
        pictures, table = operation(cue)
        media.write_video(root / f"videos/video0{number}.mp4", pictures, fps=1)
        (root / f"tool_annotations/video0{number}-tool.txt").write_text(table)
        phases = f"Frame\tPhase\n0\tPreparation\n{25 * cue}\tClippingCutting\n"
        (root / f"phase_annotations/video0{number}-phase.txt").write_text(phases)
    return root


@pytest.fixture(scope="module")
def bundle(cholec80, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    brief = {"epochs": 30, "chunk": 8, "learning_rate": 0.005}
    works(*training("paper_phase", cholec80, folder, network=NETWORK, **brief))
    return folder / "bundle"


def test_the_recipes_have_the_papers_sizes():
    recipe, plain = (
        read_recipe(media.ROOT / f"training/recipes/{n}.yaml")[0]
        for n in ("paper", "paper_non_bayesian")
    )
    assert (recipe.chunk, recipe.chunks_per_update, plain.network.dropout) == (128, 3, 0)
    assert recipe.network.mask_shapes()[::2] == [(64, 53, 95), (384, 12, 23), (256, 12, 23), (512,)]
    with torch.device("meta"):
        sizes = {k: v.numel() for k, v in PaperNetwork(recipe.network).state_dict().items()}
    assert sum(v for k, v in sizes.items() if k.startswith("conv")) == 2_469_696  # AlexNet's.
    assert sizes["dense.weight"] == 9216 * 4096


def test_pooling_is_pytorchs_adaptive_average():
    x = torch.rand(2, 3, 5, 11)
    torch.testing.assert_close(average_pool(x), torch.nn.functional.adaptive_avg_pool2d(x, 6))


def test_equation_6_on_worked_values():
    times, remaining = torch.tensor([[0.0, 3.0]]), torch.tensor([[90, math.inf]])
    loss = anticipation_loss(times, torch.zeros(1, 2, 3), remaining, 180, class_weight=0.01)
    assert loss.item() == pytest.approx(0.125 + 1.5 + 2 * 0.01 * math.log(3))


def test_it_learns_from_pixels_what_mean_hist_cannot(bundle, cholec80, tmp_path):
    words = "evaluate", "anticipation", cholec80, "--videos", "--anticipation-model", bundle
    words += "--horizon", 10
    refused = inside("surg-assist", *words)  # These pictures are not surgery.
    assert refused.returncode == 2
    assert "cover: NO_VIEW, " in refused.stderr.splitlines()[-1]
    params = tmp_path / "params.yaml"
    params.write_text("/**:\n  ros__parameters:\n    view_check: false\n")
    report = report_of(*words, "--params", params)
    assert report["time_to_use"]["mean"]["wMAE"] < 0.6 * report["MeanHist"]["mean"]["wMAE"]
    assert report["time_balanced"] == report["time_to_use"]


def test_streaming_gives_the_output_of_the_whole_sequence(bundle, tmp_path):
    loaded, (pictures, _) = load_bundle(bundle), operation(12)
    load_weights(
        network := PaperNetwork(config := loaded.config(PaperConfig)), loaded, "alexnet_lstm"
    )
    with torch.no_grad():
        whole = predict(
            network,
            config,
            Sequence(None, pictures, pictures.__getitem__),
            Run(tmp_path, tmp_path, "cpu"),
        )
    settings = AnticipationSettings(
        anticipation_model=str(bundle), horizon=10, device="cpu", view_check=False
    )
    pipeline = AnticipationPipeline(settings)
    streamed = [
        pipeline.process(Frame(p, i * 10**9)).instruments[0] for i, p in enumerate(pictures)
    ]
    np.testing.assert_allclose([one.time_to_use for one in streamed], whole[:, 0], atol=1e-3)
    assert not streamed[15].has_distribution
    assert streamed[15].time_epistemic_std > streamed[15].time_aleatoric_std == 0


def test_run_and_export_serve_it_at_its_own_horizon_only(bundle, cholec80, tmp_path):
    words = "surg-assist", "run", cholec80 / "videos/video02.mp4", "--out", tmp_path
    words += "--anticipation-model", bundle, "--fusion", "of", "--no-view-check"
    assert "serves 10 s only" in refusal(*words)
    works(*words, "--horizon", 10)
    assert {row["p_within_60"] for row in rows(tmp_path / "anticipation.csv")} == {""}
    works("surg-assist", "export", bundle, "--out", tmp_path)
    session = onnxruntime.InferenceSession(tmp_path / "alexnet_lstm.onnx")
    assert [one.name for one in session.get_inputs()][:3] == ["image", "state", "mask_0"]
    assert session.get_outputs()[-1].name == "next_state"


def test_composited_operations_show_their_tools(data):
    compositor = Compositor(boxes_of_videos(data / "m2cai16", [70])[::4], media.TOOLS, (64, 64))
    presence = np.array([[0] * 7, [1, 0, 0, 0, 0, 0, 0], [0, 1, 0, 1, 1, 0, 0]] * 30)
    frames = compositor.frames(presence, [0])
    np.testing.assert_array_equal(frames, compositor.frames(presence, [0]))
    pools = [{frame.tobytes() for frame in frames[kind::3]} for kind in range(3)]
    assert min(map(len, pools)) > 1
    assert len(set.union(*pools)) == sum(map(len, pools))
