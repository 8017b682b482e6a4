"""What every group of settings has in common."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict
from pydantic_settings import NoDecode


class Section(BaseModel):
    # Inputs stay out of validation errors because a URL may hold a password.
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


def _split_on_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


# A list in TOML; "a,b" in a flag or the environment.
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_on_commas)]
