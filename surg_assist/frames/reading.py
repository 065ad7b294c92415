"""What the readers of files share: a frame that can't be used doesn't end the reading."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from surg_assist.errors import InputError
from surg_assist.frames.frame import BadFrame, Frame

_MOST_BAD_AT_START = 1000


class FileSource(ABC):
    """Frames from a recording. Iterating gives the good ones, each under its own number."""

    length: int | None
    notes: Sequence[str] = ()
    """What a user should know of how the input is read."""
    is_stills = False
    """Whether its pictures may have nothing to do with one another."""

    @abstractmethod
    def _read(self) -> Iterator[Frame | BadFrame]:
        """Every frame. Damage to the file itself is raised after the last."""

    def with_bad_frames(self) -> Iterator[Frame | BadFrame]:
        """Every frame, in order. If none is good, the cause of the first is raised."""
        items = self._read()
        bad: list[BadFrame] = []
        for item in items:
            if isinstance(item, Frame):
                yield from bad
                yield item
                yield from items
                return
            bad.append(item)
            if len(bad) == _MOST_BAD_AT_START:
                break
        if bad:
            raise InputError(bad[0].cause)

    def __iter__(self) -> Iterator[Frame]:
        return (item for item in self.with_bad_frames() if isinstance(item, Frame))

    def spread(self, count: int) -> Iterator[Frame]:
        """About `count` frames at even steps through the recording, or all if it has no more."""
        wanted = evenly(count, self.length or count)
        return (frame for frame in self if frame.index in wanted)


def evenly(count: int, length: int) -> set[int]:
    """The middles of `count` equal parts of `range(length)`."""
    return {(2 * part + 1) * length // (2 * count) for part in range(count)}
