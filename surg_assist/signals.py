"""Stop at a moment of the program's choosing, so that its last output is whole."""

import signal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class StopRequest:
    """Set by SIGINT or SIGTERM."""

    def __init__(self) -> None:
        self.number = 0
        for number in STOP_SIGNALS:
            signal.signal(number, self._set)

    @property
    def is_set(self) -> bool:
        return self.number != 0

    def _set(self, number: int, _: object) -> None:
        self.number = number
