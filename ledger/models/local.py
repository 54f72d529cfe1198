"""A GGUF model in this process, through llama-cpp-python."""

from contextlib import closing
from functools import cache, cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from ledger.home import Home
from ledger.models.markers import as_text, chat
from ledger.models.protocol import CallFailedError, Completion, ModelUnavailableError, Request
from ledger.models.settings import Settings
from ledger.models.weights import fingerprint, from_extra

CONTEXT_TOKENS = 8192
"""Memory grows with the window, so a model's own, often far larger, is not the default."""

# While it loads or frees a model, the library points the process's stdout and stderr elsewhere.
_loading = Lock()


class LocalModel:
    """The tokenizer is loaded when first needed, and the weights at the first call."""

    parallelism = 1

    def __init__(self, home: Home, path: Path, adapter: Path | None, settings: Settings) -> None:
        files = [path, adapter] if adapter else [path]
        self.name = " + ".join(file.stem for file in files)
        self.identity = "gguf:" + " lora:".join(fingerprint(home, file) for file in files)
        self.decoding = settings.decoding
        self._path = path
        self._adapter = adapter
        self._settings = settings
        self._busy = Lock()

    @cached_property
    def context_tokens(self) -> int:
        facts = self._tokenizer.metadata
        wanted = self._settings.context_tokens or CONTEXT_TOKENS
        trained = facts.get(f"{facts.get('general.architecture')}.context_length", wanted)
        return min(wanted, int(trained))

    def check(self) -> None:
        """Load all that a call needs, so that what is wrong shows now."""
        _ = self._template, self._llama

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.tokenize(as_text(text).encode(), add_bos=False, special=True))

    def complete(self, request: Request) -> Completion:
        prompt = self._prompt(request)
        if len(prompt) + request.max_tokens > self.context_tokens:
            raise CallFailedError(
                f"{len(prompt)} tokens and a reply of {request.max_tokens} do not fit "
                f"in the {self.context_tokens} that {self.name} has."
            )
        with self._busy:
            try:
                return self._generate(prompt, request)
            except RuntimeError as error:
                self._llama.reset()
                raise CallFailedError(f"{self.name} failed: {error}.") from error

    def _generate(self, prompt: list[int], request: Request) -> Completion:
        from ledger.models.sampler import Sampler, llama_cpp

        llama = self._llama
        reply: list[int] = []
        with closing(Sampler(llama, request)) as sampler:
            llama_cpp.llama_perf_context_reset(llama.ctx)
            # Evaluates only what follows the prefix that is shared with the last call.
            next(llama.generate(prompt, temp=0))
            computed = llama_cpp.llama_perf_context(llama.ctx).n_p_eval
            while (token := sampler.next()) is not None and len(reply) < request.max_tokens:
                reply.append(token)
                llama.eval([token])
        text = llama.detokenize(reply).decode(errors="replace")
        cached = max(len(prompt) - computed, 0)
        return Completion(text, len(prompt), len(reply), cached, cut=token is not None)

    def _prompt(self, request: Request) -> list[int]:
        try:
            text = self._template(messages=chat(request), enable_thinking=False).prompt
        except (ValueError, from_extra("jinja2").TemplateError) as error:
            raise CallFailedError(f"The chat template of {self.name} failed: {error}") from error
        return list(self._tokenizer.tokenize(text.encode(), add_bos=False, special=True))

    @cached_property
    def _template(self) -> Any:
        llama = self._tokenizer
        if not (template := llama.metadata.get("tokenizer.chat_template")):
            raise ModelUnavailableError(
                f"{self._path} has no chat template.", "Choose an instruction-tuned model."
            )
        eos, bos = (
            llama.detokenize([token], special=True).decode() if token >= 0 else ""
            for token in (llama.token_eos(), llama.token_bos())
        )
        return from_extra("llama_cpp.llama_chat_format").Jinja2ChatFormatter(template, eos, bos)

    @cached_property
    def _tokenizer(self) -> Any:
        return self._load(vocab_only=True)

    @cached_property
    def _llama(self) -> Any:
        llama = self._load(
            n_ctx=self.context_tokens,
            n_gpu_layers=self._settings.gpu_layers,
            n_threads=self._settings.threads,
            n_threads_batch=self._settings.threads,
            lora_path=self._adapter and str(self._adapter),
        )
        # The library overlooks an adapter that did not load, and crashes at the first token.
        if self._adapter and not llama._lora_adapter:
            raise ModelUnavailableError(
                f"{self._adapter} is not a LoRA adapter that fits {self._path.name}.",
                "Use it with the model that it was trained on.",
            )
        return llama

    def _load(self, **options: object) -> Any:
        llama_cpp = from_extra("llama_cpp")
        llama_cpp.llama_log_set(_silence(), None)  # Its quietest setting still prints warnings.
        with _loading:
            try:
                return llama_cpp.Llama(str(self._path), verbose=False, **options)
            except (ValueError, RuntimeError) as error:
                raise ModelUnavailableError(
                    f"llama.cpp could not load {self.name}: {error}.",
                    "Check that the file is whole. "
                    "If memory is short, lower context_tokens or gpu_layers.",
                ) from error


@cache
def _silence() -> Any:
    """Cached because llama.cpp keeps the pointer for as long as the process lives."""
    return from_extra("llama_cpp").llama_log_callback(lambda level, text, data: None)
