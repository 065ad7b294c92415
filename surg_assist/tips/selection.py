"""Which tip bundle serves."""

from surg_assist.settings import TipSettings


def needs_trunk(settings: TipSettings) -> bool:
    return settings.tip_model in ("", "general")
