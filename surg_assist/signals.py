"""Stop at a moment of the program's choosing, so that its last output is whole."""

import signal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class StopRequest:
    """Set by SIGINT or SIGTERM."""

    def __init__(self) -> None:
        self.is_set = False
        self.number = 0
        for number in STOP_SIGNALS:
            signal.signal(number, self._set)

    def _set(self, number: int, _: object) -> None:
        self.is_set, self.number = True, number
