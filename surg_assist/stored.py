"""JSON files that outlive a release."""

import json
from typing import TypeVar

from surg_assist.common import Validated
from surg_assist.errors import InputError

Record = TypeVar("Record", bound="Stored")


class Stored(Validated):
    """A file's content. The default of `format_version` is the newest that can be read."""

    format_version: int

    @classmethod
    def parse(cls: type[Record], text: bytes, name: str) -> Record:
        fields = json.loads(text)
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > cls.model_fields["format_version"].default:
            raise InputError(f"{name} has format {version}, which needs a newer surg_assist")
        return cls.model_validate(fields)
