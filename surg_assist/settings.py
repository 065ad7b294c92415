"""Every setting, with its bounds. The nodes' parameters and `run --params` both come from here."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from surg_assist.common import Validated
from surg_assist.errors import InputError, blame

Device = Literal["auto", "cpu", "cuda"]
Fusion = Literal["img", "of", "p-fus", "l-fus", "u-fus", "m-fus"]
Stereo = Literal["none", "side-by-side", "top-bottom", "rows"]


class PipelineSettings(Validated):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    device: Device = Field(default="auto", description="auto is cuda where there is a GPU")
    threads: int = Field(default=1, ge=1, le=64, description="CPU threads for the networks")
    frozen_after: float = Field(
        default=5.0, ge=0.5, le=86400, description="Seconds of identical pixels before FROZEN"
    )
    max_pause: float = Field(
        default=600.0, ge=2, le=86400, description="Seconds of pause that start a new epoch"
    )
    compressed: bool = Field(default=False, description="Read image/compressed in place of image")
    input_timeout: float = Field(
        default=1.5, ge=0.2, le=60, description="Seconds without a frame before NO_INPUT"
    )
    autostart: bool = Field(default=True, description="Configure and activate at start-up")
    view_check: bool = Field(
        default=True, description="A picture that is no surgical scene is NO_VIEW"
    )
    stereo: Stereo = Field(default="none", description="How a picture holds two eyes")
    eye: Literal["left", "right"] = Field(
        default="left", description="left is the left half, the top half or the even rows"
    )
    bit_depth: int = Field(
        default=16, ge=9, le=16, description="How many low bits of a 16-bit picture are used"
    )


class TipSettings(PipelineSettings):
    threads: int = Field(default=2, ge=1, le=64, description="CPU threads for the networks")
    tip_model: str = Field(
        default="", description="A tip bundle's folder or name; empty for general"
    )
    fusion: Literal["auto", Fusion] = Field(
        default="auto", description="How the ensembles are fused; auto is the bundle's choice"
    )
    threshold_scale: float = Field(
        default=1.0, ge=0.1, le=5, description="Multiplies the bundle's saliency threshold"
    )
    max_tips: int = Field(default=4, ge=1, le=16, description="The most tips in a frame")
    coast_time: float = Field(
        default=0.2, ge=0, le=2, description="Seconds that an unseen tip is still published"
    )
    image_geometry: Literal["auto", "raw", "rectified"] = Field(
        default="auto", description="auto is rectified if the topic's name holds image_rect"
    )


class TriggerRule(Validated):
    """When one instrument's triggers fire."""

    lead_time: float = Field(
        default=60.0, ge=1, le=3600, description="Triggers follow the chance of use within this"
    )
    open: float = Field(default=0.2, ge=0.01, le=1, description="The chance for PREPARE")
    close: float = Field(
        default=0.1, ge=0, le=1, description="Below this chance a PREPARE has faded"
    )
    max_uncertainty: float = Field(
        default=0.25, ge=0, le=0.25, description="No PREPARE above this class_epistemic_variance"
    )
    expiry: float = Field(
        default=120.0, ge=1, le=3600, description="Seconds after which a PREPARE expires"
    )
    renew: bool = Field(
        default=False, description="After an expiry, open again without waiting for a fade"
    )
    release: float = Field(
        default=30.0, ge=1, le=3600, description="Seconds of absence before RELEASED"
    )

    @model_validator(mode="after")
    def _consistent(self) -> "TriggerRule":
        if {"open", "close"} <= self.model_fields_set and self.close > self.open:
            raise ValueError("close must not be above open")
        return self


TriggerChanges = dict[str, bool | float]
"""Some of a `TriggerRule`'s fields."""
PER_INSTRUMENT = "triggers."
"""Starts the name of a parameter such as `triggers.scissors.open`."""


def _for_all(field: str) -> Any:
    return TriggerRule.model_fields[field]


class AnticipationSettings(PipelineSettings):
    anticipation_model: str = Field(
        default="", description="An anticipation bundle; empty for the shipped one"
    )
    recogniser_model: str = Field(
        default="", description="A recogniser bundle; empty for the shipped one"
    )
    presence_source: Literal["image", "topic"] = Field(
        default="image", description="topic reads tool_presence in place of images"
    )
    horizon: float = Field(
        default=180.0, ge=10, le=3600, description="Seconds at which times are capped"
    )
    lead_times: list[Annotated[float, Field(gt=0, le=3600)]] = Field(
        default=[10.0, 30.0, 60.0, 120.0],
        min_length=1,
        max_length=32,
        description="Seconds for which p_within is given",
    )
    operation_id: str = Field(default="", description="A new value starts a new operation")
    state_file: str = Field(default="", description="Keeps the history across a restart")
    trigger_threshold_scale: float = Field(
        default=1.0, ge=0.1, le=10, description="Multiplies the bundle's trigger thresholds"
    )
    trigger_lead_time: float = _for_all("lead_time")
    trigger_open: float = _for_all("open")
    trigger_close: float = _for_all("close")
    trigger_max_uncertainty: float = _for_all("max_uncertainty")
    trigger_expiry: float = _for_all("expiry")
    trigger_renew: bool = _for_all("renew")
    trigger_release: float = _for_all("release")
    triggers: dict[str, TriggerRule] = Field(default={}, description="The same, per instrument")

    @model_validator(mode="before")
    @classmethod
    def _gather_triggers(cls, given: dict[str, Any]) -> dict[str, Any]:
        """ROS gives nested parameters with dots in their names."""
        values = {k: v for k, v in given.items() if not k.startswith(PER_INSTRUMENT)}
        for name in sorted(given.keys() - values.keys()):
            instrument, _, field = name.removeprefix(PER_INSTRUMENT).partition(".")
            values.setdefault("triggers", {}).setdefault(instrument, {})[field] = given[name]
        return values

    @model_validator(mode="after")
    def _consistent(self) -> "AnticipationSettings":
        both = {"trigger_open", "trigger_close"} <= self.model_fields_set
        if both and self.trigger_close > self.trigger_open:
            raise ValueError("trigger_close must not be above trigger_open")
        if len(set(self.lead_times)) < len(self.lead_times):
            raise ValueError("lead_times holds a value twice")
        return self

    def trigger_rules(
        self, instruments: list[str], tuned: Mapping[str, TriggerChanges]
    ) -> list[TriggerRule]:
        """An instrument's own settings come first, then those given for all, then the bundle's.

        The bundle's make sense only together, so a given `lead_time`, `open` or `close` sets them
        all aside. Where `open` and `close` cross, the one that came first stands.
        """
        if unknown := self.triggers.keys() - set(instruments):
            known = ", ".join(instruments)
            raise InputError(f"triggers.{min(unknown)}: the model's instruments are {known}")
        given = [n for n in TriggerRule.model_fields if f"trigger_{n}" in self.model_fields_set]
        for_all = {name: getattr(self, f"trigger_{name}") for name in given}
        rules = []
        for name in instruments:
            own = self.triggers.get(name, TriggerRule()).model_dump(exclude_unset=True)
            values = TriggerRule().model_dump()
            own_way = {"lead_time", "open", "close"} & {*for_all, *own}
            for layer in ({} if own_way else tuned.get(name, {}), for_all, own):
                values |= layer
                if values["close"] > values["open"]:
                    values["open"] = values["close"] = layer.get("open", values["close"])
            with blame(f"triggers.{name}"):
                rules.append(TriggerRule(**values))
        return rules


class PlayerSettings(Validated):
    input: str = Field(
        default="simulator", description="A video, a bag, a folder of images, or simulator"
    )
    fps: float = Field(default=25.0, ge=0.01, le=1000, description="The rate of a folder of images")
    topic: str = Field(default="", description="A bag's image topic, where it has several")
    rate: float = Field(default=1.0, ge=0.01, le=1000, description="How many times faster to play")
    loop: bool = Field(default=False, description="Start again at the end; stamps keep rising")
    compressed: bool = Field(default=False, description="Publish JPEG on image/compressed")
    frame_id: str = Field(default="camera_optical_frame", description="For the images' headers")
    wait_for_subscribers: int = Field(
        default=0, ge=0, le=100, description="Start once this many subscribers listen"
    )


NAMES = frozenset(
    name
    for kind in (TipSettings, AnticipationSettings, PlayerSettings)
    for name in kind.model_fields
)


def settings_of(kind: type[Validated], given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the parameters `given` that belong to `kind`."""
    return {k: v for k, v in given.items() if k.partition(".")[0] in kind.model_fields}
