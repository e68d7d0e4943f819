"""What all groups of settings share."""

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """A field is a config key. Its description is its help text and its line in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,  # a column may be given by position: target = 3
        defer_build=True,
    )
