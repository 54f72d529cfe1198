"""Options of the commands that call a model."""

from typing import Annotated

from ledger.commands.parameters import Option

ModelSpec = Annotated[
    str | None, Option("--model", metavar="MODEL", help="A GGUF file, a hub name or a URL.")
]
Adapter = Annotated[str | None, Option(metavar="FILE", help="A LoRA adapter, as a GGUF file.")]
TokenBudget = Annotated[
    int | None, Option(min=1, metavar="N", help="Stop before the model has used more tokens.")
]
