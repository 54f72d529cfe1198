"""Choosing each next token of a llama.cpp model so that the reply follows a JSON Schema."""

import ctypes
import json
import re
from typing import Any

from ledger.models.protocol import CallFailedError, Request
from ledger.models.weights import from_extra

llama_cpp = from_extra("llama_cpp")
numpy = from_extra("numpy")

_NESTED = re.compile(r"(?:\(char ?)+(?:\)\?)+")
_CANDIDATE = numpy.dtype([("id", "i4"), ("logit", "f4"), ("p", "f4")])


class Sampler:
    """Asks the grammar about the best token alone, and about all the rest only if it refuses.

    The library's own sampler puts the whole vocabulary to the grammar at every step.
    """

    def __init__(self, llama: Any, request: Request) -> None:
        self._llama = llama
        self._temperature = request.decoding.temperature
        self._random = numpy.random.default_rng(request.decoding.seed)
        self._vocabulary = llama_cpp.llama_model_get_vocab(llama.model)
        rules = _rules(request.schema).encode()
        self._grammar = llama_cpp.llama_sampler_init_grammar(self._vocabulary, rules, b"root")
        if not self._grammar:
            raise CallFailedError("llama.cpp cannot make a grammar of the reply's schema.")

    def close(self) -> None:
        llama_cpp.llama_sampler_free(self._grammar)

    def next(self) -> int | None:
        """The token that follows what has been evaluated, or None if the reply ends here."""
        logits = llama_cpp.llama_get_logits_ith(self._llama.ctx, -1)
        scores = numpy.ctypeslib.as_array(logits, (self._llama.n_vocab(),))
        if self._temperature:  # The best score after Gumbel noise is a draw from the softmax.
            scores = scores / self._temperature + self._random.gumbel(size=len(scores))
        for ids in ([scores.argmax()], numpy.arange(len(scores))):
            allowed = self._allowed(ids, scores)
            if numpy.isfinite(allowed.max()):
                token = int(ids[allowed.argmax()])
                if llama_cpp.llama_vocab_is_eog(self._vocabulary, token):
                    return None
                llama_cpp.llama_sampler_accept(self._grammar, token)
                return token
        raise CallFailedError("The model has no token with which the reply could go on.")

    def _allowed(self, ids: Any, scores: Any) -> Any:
        """The scores of these tokens, with minus infinity for those that the grammar refuses."""
        candidates = numpy.zeros(len(ids), _CANDIDATE)
        candidates["id"], candidates["logit"] = ids, scores[ids]
        start = candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
        array = llama_cpp.llama_token_data_array(start, len(ids), -1, False)
        llama_cpp.llama_sampler_apply(self._grammar, ctypes.byref(array))
        return candidates["logit"]


def _rules(schema: dict[str, Any]) -> str:
    try:
        rules: str = llama_cpp.llama_grammar.json_schema_to_gbnf(json.dumps(schema))
    except (AssertionError, ValueError) as error:
        raise CallFailedError(f"llama.cpp cannot follow the reply's schema: {error}") from error
    # It writes a string's length as that many nested brackets, and llama.cpp reads 256 at most.
    rules = _NESTED.sub(lambda found: f"char{{0,{found[0].count('(')}}}", rules)
    # As generated, the rules allow a bare line break in a string, and JSON does not.
    return rules.replace(r'[^"\\]', r'[^"\\\x00-\x1F]')
