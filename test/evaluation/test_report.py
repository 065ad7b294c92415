from dataclasses import replace

import numpy as np

from support import media, pages
from surg_assist.evaluation.report.figures import id_legend, new_figure, plot_by_id
from surg_assist.evaluation.report.mistakes import mistake_sections
from surg_assist.evaluation.tips.observations import Observation
from surg_assist.frames.sources import open_source


def test_the_worst_mistakes_are_shown_on_their_own_frames(tmp_path):
    greys = [np.full((180, 320, 3), 4 * index, np.uint8) for index in range(50)]
    video = media.write_video(tmp_path / "case.mp4", greys)
    (tip,) = pages.sight().tips

    def seen(frame, x, saliency):
        found = replace(tip, x=x, saliency=saliency)
        return Observation(video, pages.SIZE, np.array([[80.0, 90.0]]), [found], frame=frame)

    observations = [seen(0, 82, 1.0), seen(20, 130, 0.9), seen(44, 270, 0.3), seen(45, 280, 0.5)]
    misses, false_tips = mistake_sections(observations, tmp_path)
    assert [caption for caption, _ in misses.pictures] == [
        "case.mp4, frame 45: the nearest tip is 200 pixels away",
        "case.mp4, frame 20: the nearest tip is 50 pixels away",
    ]
    assert [caption for caption, _ in false_tips.pictures] == [
        "case.mp4, frame 20: saliency 0.90",
        "case.mp4, frame 45: saliency 0.50",
    ]
    assert misses.note.startswith("3 of 4 labelled frames")
    picture = misses.pictures[0][1]
    assert np.median(picture) == np.median(list(open_source(video))[45].image)
    assert picture[2 * 90, 2 * 280].tolist() == [0, 230, 255]
    assert [one.note for one in mistake_sections(observations[:1], tmp_path)] == ["None."] * 2


def test_the_legend_names_each_id_in_the_colour_of_its_dots():
    from matplotlib.colors import to_rgba

    ids = np.array([1.0, 2.0, 12.0, 12.0])
    figure, (axes,) = new_figure(1, 1, 2)
    plot_by_id(axes, np.arange(4), np.arange(4), ids)
    id_legend(figure, ids)
    (legend,) = figure.legends
    assert [text.get_text() for text in legend.texts] == ["id 1", "id 12, 2"]
    first, second = (list(to_rgba(handle.get_color())) for handle in legend.legend_handles)
    assert axes.collections[0].get_facecolors().tolist() == [first, second, second, second]
