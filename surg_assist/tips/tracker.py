"""Follow tools from frame to frame."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from surg_assist.results.types import Instrument, Tip
from surg_assist.tips.association import associate
from surg_assist.tips.tracks import Detection, Track

__all__ = ["Detection", "Tracker"]

# Seconds for which an unseen tool keeps its id, though it is no longer published.
_MEMORY = 2.5
_MEMORY_BY_APPEARANCE = 8.0
_MOST_TRACKS = 32
_PROBATION = 0.3
"""Seconds that a doubtful new tool must last, which is longer than one keyframe does."""
_HITS_TO_COAST = 4


class Tracker:
    """Gives each tool an id, and keeps it through crossings and short absences."""

    def __init__(self, coast_time: float, most: int, names: Sequence[str] = ()) -> None:
        """`names` are those of the classes in the detections' appearance."""
        self._coast_time = coast_time
        self._most = most
        self._names = names
        self._tracks: list[Track] = []
        self._ids = count(1)
        self._time: float | None = None
        self.instruments: list[Instrument] = []
        """One for each tip of the last `update`."""

    def forget(self) -> None:
        """Drop every track. Their ids are not used again."""
        self._tracks.clear()
        self._time = None

    def _remembers(self, track: Track, time: float) -> bool:
        if not track.id:
            return track.seen == self._time
        return time - track.seen <= (_MEMORY_BY_APPEARANCE if track.appearance else _MEMORY)

    def _is_shown(self, track: Track, time: float) -> bool:
        coast_time = self._coast_time if track.hits >= _HITS_TO_COAST else 0
        return track.id != 0 and time - track.seen <= coast_time

    def _name_new_tracks(self, time: float) -> None:
        """With no frame just before this one, as for a still, there is nothing to wait for."""
        alone = self._time is None or time - self._time > _PROBATION
        for track in self._tracks:
            proven = track.detection.strong and track.observed > _PROBATION
            is_ready = alone or proven or not track.detection.doubtful
            if not track.id and track.seen == time and is_ready:
                track.id = next(self._ids)
                track.born = time
                track.id_confidence = 1.0

    def update(
        self,
        detections: list[Detection],
        time: float,
        size: tuple[int, int],
        diagonal: float | None = None,
    ) -> list[Tip]:
        """`time` must rise from call to call. `diagonal` is the view's, if that is not `size`'s."""
        diagonal = diagonal or float(np.hypot(*size))
        remembered = [track for track in self._tracks if self._remembers(track, time)]
        self._tracks = sorted(remembered, key=lambda track: -track.seen)[:_MOST_TRACKS]
        matches = associate(self._tracks, detections, time, diagonal)
        for index, detection in enumerate(detections):
            if index in matches:
                track, confidence = matches[index]
                track.correct(detection, time, confidence)
            elif detection.strong:
                self._tracks.append(
                    Track(detection, detection.position, detection.appearance, time)
                )
        self._name_new_tracks(time)
        self._time = time
        shown = [track for track in self._tracks if self._is_shown(track, time)]
        freshest = sorted(shown, key=lambda track: -track.seen)[: self._most]
        published = sorted(freshest, key=lambda track: track.id)
        tips = [track.tip(time, size, diagonal) for track in published]
        self.instruments = [
            track.instrument(tip, time, size, self._names)
            for track, tip in zip(published, tips, strict=True)
        ]
        return tips
