"""The `[model]` table of `config.toml`."""

from collections.abc import Mapping
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ledger.errors import InvalidInputError
from ledger.models.protocol import Decoding
from ledger.schemas.base import Text

OWN_TO_A_MODEL = ("use", "adapter", "context_tokens", "parallelism", "api_key_env", "daily_tokens")
"""These go with the model that they were set for. The other settings hold for any model."""


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    use: Text | Annotated[tuple[Text, ...], Meta(min_length=1)] | None = None
    adapter: Text | None = None
    context_tokens: Annotated[int, Meta(ge=256, le=2**24)] | None = None
    parallelism: Annotated[int, Meta(ge=1, le=256)] | None = None
    api_key_env: Annotated[str, Meta(pattern=r"^[A-Z_][A-Z0-9_]*$")] | None = None
    daily_tokens: Annotated[int, Meta(ge=0, le=10**12)] | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] = 0.0
    seed: Annotated[int, Meta(ge=0, le=2**30)] = 0
    threads: Annotated[int, Meta(ge=1, le=1024)] | None = None
    gpu_layers: Annotated[int, Meta(ge=-1, le=9999)] = -1
    timeout_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 900

    @property
    def places(self) -> tuple[str, ...]:
        return (self.use,) if isinstance(self.use, str) else self.use or ()

    @property
    def decoding(self) -> Decoding:
        return Decoding(self.temperature, self.seed)


def checked(values: Mapping[str, object], origin: str) -> Settings:
    try:
        return msgspec.convert(values, Settings)
    except msgspec.ValidationError as error:
        raise InvalidInputError(
            f"{origin}: {str(error).replace('`$.', '`')}.",
            f"The settings are: {', '.join(Settings.__struct_fields__)}.",
        ) from error
