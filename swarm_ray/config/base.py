"""What all groups of settings share."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """A field is a config key. Its description is its help text and its line in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )
