"""Every setting, with its bounds. The nodes' parameters and `run --params` both come from here."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from surg_assist.common import Validated
from surg_assist.errors import InputError, blame

Device = Literal["auto", "cpu", "cuda"]
Fusion = Literal["img", "of", "p-fus", "l-fus", "u-fus", "m-fus"]
Stereo = Literal["none", "side-by-side", "top-bottom", "rows"]
Depth = Literal["none", "stereo", "shaft"]
NO_EXPIRY = 86400.0
"""Seconds. A day, which no `PREPARE` lasts."""
_LOWEST_OPEN = 0.01


class PipelineSettings(Validated):
    """What both pipelines, and both of their nodes, take."""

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
    view_check_model: str = Field(
        default="", description="A bundle that holds a view check; empty for the shipped one"
    )
    clean_shared_memory: bool = Field(
        default=True, description="Delete dead processes' Fast DDS segments at start-up"
    )
    stereo: Stereo = Field(default="none", description="How a picture holds two eyes")
    eye: Literal["left", "right"] = Field(
        default="left", description="left is the left half, the top half or the even rows"
    )
    bit_depth: int = Field(
        default=16, ge=9, le=16, description="How many low bits of a 16-bit picture are used"
    )


class TipSettings(PipelineSettings):
    """The parameters of the tip pipeline and its node."""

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
    trunk_interval: float = Field(
        default=0.4, ge=0, le=1, description="Seconds between runs of the trunk; 0 for every frame"
    )
    image_geometry: Literal["auto", "raw", "rectified"] = Field(
        default="auto", description="auto is rectified if the topic's name holds image_rect"
    )
    depth: Depth = Field(default="none", description="Where the tips' 3D positions come from")
    shaft_diameter: float = Field(
        default=0.0, ge=0, le=0.05, description="The tools' shafts, in metres; 0 if unknown"
    )
    target: str = Field(
        default="centre",
        min_length=1,
        description="What an arm should follow: centre, left, right, a tool's name, or id:N",
    )
    ignore: str = Field(default="", description="A JSON file of regions with no tips to report")


class TriggerRule(Validated):
    """When one instrument's triggers fire."""

    lead_time: float = Field(
        default=60.0, ge=1, le=3600, description="Triggers follow the chance of use within this"
    )
    open: float = Field(default=0.2, ge=_LOWEST_OPEN, le=1, description="The chance for PREPARE")
    close: float = Field(
        default=0.1, ge=0, le=1, description="Below this chance a PREPARE has faded"
    )
    max_uncertainty: float = Field(
        default=0.25, ge=0, le=0.25, description="No PREPARE above this class_epistemic_variance"
    )
    expiry: float = Field(
        default=NO_EXPIRY, ge=1, le=NO_EXPIRY, description="Seconds after which a PREPARE expires"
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

    def scaled(self, scale: float) -> "TriggerRule":
        """This rule with both thresholds multiplied, as far as their bounds allow."""
        opening = min(max(self.open * scale, _LOWEST_OPEN), 1.0)
        closing = min(self.close * scale, opening)
        return self.model_copy(update={"open": round(opening, 9), "close": round(closing, 9)})


TriggerChanges = dict[str, bool | float]
"""Some of a `TriggerRule`'s fields."""
PER_INSTRUMENT = "triggers."
"""Starts the name of a parameter such as `triggers.scissors.open`."""


def _changed(rule: TriggerRule, changes: TriggerChanges) -> TriggerRule:
    """Where `open` and `close` would cross, both take the value that `changes` gave."""
    values = rule.model_dump() | changes
    if values["close"] > values["open"]:
        values["open"] = changes.get("open", values["close"])
        values["close"] = values["open"]
    return TriggerRule.model_validate(values)


def _for_all(field: str) -> Any:
    return TriggerRule.model_fields[field]


class AnticipationSettings(PipelineSettings):
    """The parameters of the anticipation pipeline and its node."""

    anticipation_model: str = Field(
        default="", description="An anticipation bundle's folder or name; empty for forecast"
    )
    recogniser_model: str = Field(
        default="", description="A bundle that recognises tools; empty for general"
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
    start_unknown: bool = Field(
        default=False, description="The operation may have begun before the first frame"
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

    @property
    def changes_triggers(self) -> bool:
        """Whether any trigger setting was given."""
        return any(name.startswith("trigger") for name in self.model_fields_set)

    def _given_for_all(self) -> TriggerChanges:
        return {
            field: getattr(self, f"trigger_{field}")
            for field in TriggerRule.model_fields
            if f"trigger_{field}" in self.model_fields_set
        }

    def _given_for(self, instrument: str) -> TriggerChanges:
        return self.triggers.get(instrument, TriggerRule()).model_dump(exclude_unset=True)

    def sets_bundle_aside(self, instrument: str) -> bool:
        """The bundle's trigger settings were chosen together: one given threshold replaces all."""
        given = self._given_for_all() | self._given_for(instrument)
        return any(field in given for field in ("lead_time", "open", "close"))

    def trigger_rules(
        self, instruments: list[str], tuned: Mapping[str, TriggerChanges]
    ) -> list[TriggerRule]:
        """An instrument's own settings come first, then those given for all, then the bundle's.

        `trigger_threshold_scale` multiplies the thresholds that were not given.
        """
        if unknown := self.triggers.keys() - set(instruments):
            known = ", ".join(instruments)
            raise InputError(f"triggers.{min(unknown)}: the model's instruments are {known}")
        rules = []
        for name in instruments:
            from_bundle = {} if self.sets_bundle_aside(name) else tuned.get(name, {})
            with blame(f"triggers.{name}"):
                rule = _changed(TriggerRule(), from_bundle).scaled(self.trigger_threshold_scale)
                rule = _changed(rule, self._given_for_all())
                rules.append(_changed(rule, self._given_for(name)))
        return rules


def _as_for_pipelines(field: str) -> Any:
    return PipelineSettings.model_fields[field]


class PlayerSettings(Validated):
    """The parameters of the node that plays a file."""

    input: str = Field(
        default="simulator",
        description="A video, a bag, a folder of images, a camera, a tool table, or simulator",
    )
    fps: float = Field(default=25.0, ge=0.01, le=1000, description="The rate of a folder of images")
    topic: str = Field(default="", description="A bag's image topic, where it has several")
    rate: float = Field(default=1.0, ge=0.01, le=1000, description="How many times faster to play")
    loop: bool = Field(default=False, description="Start again at the end; stamps keep rising")
    compressed: bool = Field(default=False, description="Publish JPEG on image/compressed")
    frame_id: str = Field(default="camera_optical_frame", description="For the images' headers")
    bit_depth: int = _as_for_pipelines("bit_depth")
    clean_shared_memory: bool = _as_for_pipelines("clean_shared_memory")
    right_input: str = Field(default="", description="The right eye's video, images or camera")
    right_topic: str = Field(default="", description="The right eye's image topic in a bag")
    camera_info: str = Field(default="", description="A ROS calibration file for the input")
    right_camera_info: str = Field(default="", description="The same, for the right eye")
    camera_format: str = Field(
        default="", description="A video device's format, such as MJPG; empty to leave it"
    )
    camera_size: str = Field(
        default="", description="Its size, such as 1920x1080; empty to leave it"
    )
    camera_fps: float = Field(default=0.0, ge=0, le=1000, description="Its rate; 0 to leave it")
    wait_for_subscribers: int = Field(
        default=0, ge=0, le=100, description="Start once this many subscribers listen"
    )


class ViewSettings(Validated):
    """The parameters of the node that serves the live page."""

    view_host: str = Field(default="127.0.0.1", description="The address that the page listens on")
    view_port: int = Field(default=8470, ge=0, le=65535, description="Its port; 0 for any free one")
    view_rate: float = Field(
        default=12.5, ge=1, le=60, description="The most pictures a second that a browser gets"
    )
    clean_shared_memory: bool = _as_for_pipelines("clean_shared_memory")
    compressed: bool = _as_for_pipelines("compressed")
    stereo: Stereo = _as_for_pipelines("stereo")
    eye: Literal["left", "right"] = _as_for_pipelines("eye")
    bit_depth: int = _as_for_pipelines("bit_depth")


NAMES = frozenset(
    name
    for kind in (TipSettings, AnticipationSettings, PlayerSettings, ViewSettings)
    for name in kind.model_fields
)


def settings_of(kind: type[Validated], given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the parameters `given` that belong to `kind`."""
    return {k: v for k, v in given.items() if k.partition(".")[0] in kind.model_fields}
