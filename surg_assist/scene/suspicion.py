"""When repeated doubts about a stream are worth a warning."""

from collections import deque

_RECENT_LOOKS = 20
_RECENT_SHARE = 0.8


class Suspicion:
    """Holds while a doubt has applied to most of the stream, or to nearly all of its last part."""

    def __init__(self, least_doubts: int) -> None:
        self._least_doubts = least_doubts
        self._looks = 0
        self._doubts = 0
        self._recent: deque[bool] = deque(maxlen=_RECENT_LOOKS)

    def note(self, doubted: bool) -> None:
        self._looks += 1
        self._doubts += doubted
        self._recent.append(doubted)

    @property
    def holds(self) -> bool:
        mostly = self._doubts >= self._least_doubts and 2 * self._doubts > self._looks
        return mostly or sum(self._recent) >= _RECENT_SHARE * _RECENT_LOOKS
