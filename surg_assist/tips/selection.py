"""Which tip bundle serves, and with which fusion."""

from dataclasses import dataclass, field

from surg_assist.errors import InputError
from surg_assist.runtime import trunk
from surg_assist.runtime.bundle import Bundle, open_bundle, shipped
from surg_assist.settings import Fusion, TipSettings
from surg_assist.tips import config as compact
from surg_assist.tips.general import config as general

DEFAULT = "general"
FALL_BACK = "tips"
Config = compact.TipConfig | general.GeneralConfig


@dataclass(frozen=True)
class Selection:
    """The bundle and the fusion that some settings come to."""

    bundle: Bundle
    config: Config
    fusion: Fusion
    label: str
    """For `status.model`."""
    warnings: list[str] = field(default_factory=list)


def _open(name: str) -> Bundle:
    return open_bundle(name, "tips", compact.ARCHITECTURE, general.ARCHITECTURE)


def _named(settings: TipSettings) -> Bundle:
    return _open(settings.tip_model or str(shipped(DEFAULT)))


def needs_trunk(settings: TipSettings) -> bool:
    return _named(settings).manifest.architecture == general.ARCHITECTURE


def select(settings: TipSettings) -> Selection:
    """Without the trunk, the default falls back to the compact bundle, and a named one fails."""
    bundle = _named(settings)
    label = bundle.label
    warnings = []
    if bundle.manifest.architecture == general.ARCHITECTURE and (problem := trunk.trunk_problem()):
        if settings.tip_model:
            raise InputError(f"tip_model {settings.tip_model}: {problem}; {trunk.REMEDY}")
        bundle = _open(str(shipped(FALL_BACK)))
        label = f"{bundle.label} (no trunk for {DEFAULT}: {trunk.REMEDY})"
        warnings.append(
            f"{problem}, so the weaker '{FALL_BACK}' model serves in place of '{DEFAULT}'; "
            f"{trunk.REMEDY}, and start again"
        )
    config: Config
    if bundle.manifest.architecture == general.ARCHITECTURE:
        config = bundle.config(general.GeneralConfig)
        bundle.require_preprocessing(general.PREPROCESSING)
    else:
        config = bundle.config(compact.TipConfig)
        bundle.require_preprocessing(compact.PREPROCESSING)
    fusion = config.fusion if settings.fusion == "auto" else settings.fusion
    if fusion not in config.thresholds:
        raise InputError(f"bundle {bundle.path} was not trained for {fusion}")
    return Selection(bundle, config, fusion, label, warnings)
