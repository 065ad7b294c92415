"""Gathers the messages that belong to one frame, which arrive on several topics in any order."""

from collections import defaultdict, deque
from collections.abc import Collection
from typing import Any

_KEPT = 16
_NEIGHBOUR_NS = 50_000_000
"""A message from this near stands in for one that was lost."""


class FrameParts:
    """The last few messages of each topic, by their stamps."""

    def __init__(self) -> None:
        self._recent: dict[str, deque[tuple[int, Any]]] = defaultdict(lambda: deque(maxlen=_KEPT))

    def add(self, name: str, stamp_ns: int, part: Any) -> None:
        self._recent[name].append((stamp_ns, part))

    def clear(self) -> None:
        self._recent.clear()

    def has_all(self, names: Collection[str], stamp_ns: int) -> bool:
        return all(any(stamp == stamp_ns for stamp, _ in self._recent[name]) for name in names)

    def take(self, name: str, stamp_ns: int) -> Any:
        """The part with this stamp, or its near neighbour's, or None. Older ones are forgotten."""
        recent = self._recent[name]
        distances = [abs(stamp - stamp_ns) for stamp, _ in recent]
        if min(distances, default=_NEIGHBOUR_NS + 1) > _NEIGHBOUR_NS:
            return None
        for _ in range(distances.index(min(distances))):
            recent.popleft()
        return recent[0][1]

    def newest(self, name: str) -> Any:
        recent = self._recent[name]
        return recent[-1][1] if recent else None
