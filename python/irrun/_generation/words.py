"""Between text and tokens, with the packages tokenizers and jinja2."""

from __future__ import annotations

import importlib
import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from .._errors import ArgumentError, FileError
from .folder import read_settings, read_text

Messages = Sequence[Mapping[str, Any]]


def optional(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise ImportError(f"text needs {name.split('.')[0]}: pip install tokenizers jinja2") from None


def refuse(message: str) -> NoReturn:
    raise ArgumentError(f"the chat template refuses these messages: {message}")


class Words:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def tokenizer(self) -> Any:
        package, file = optional("tokenizers"), self.folder / "tokenizer.json"
        if not file.exists():
            raise FileError(f"{file}: is missing, so this model takes only token ids")
        whole = read_settings(file) | {"truncation": None, "padding": None}  # or prompts are cut in silence
        try:
            tokenizer = package.Tokenizer.from_str(json.dumps(whole))
        except Exception as failure:
            raise FileError(f"{file}: {failure}") from None
        return tokenizer if hasattr(tokenizer, "encode") else tokenizer.compile()  # from version 1 on

    def encode(self, text: str, special_tokens: bool = True) -> list[int]:
        return [int(token) for token in self.tokenizer.encode(text, add_special_tokens=special_tokens).ids]

    def decode(self, ids: Iterable[int]) -> str:
        return str(self.tokenizer.decode(list(ids), skip_special_tokens=True))

    def stream(self, tokens: Iterable[int], before: list[int]) -> Iterator[str]:
        """A token's text depends on those before it, and a character can span several."""
        window, done = list(before), len(before)
        for token in tokens:
            window.append(token)
            said, text = self.decode(window[:done]), self.decode(window)
            if len(text) > len(said) and not text.endswith("\ufffd"):
                yield text[len(said) :]
                window = window[done:]
                done = len(window)
        if rest := self.decode(window)[len(self.decode(window[:done])) :]:
            yield rest

    @cached_property
    def settings(self) -> dict[str, Any]:
        older = read_settings(self.folder / "special_tokens_map.json")
        return older | read_settings(self.folder / "tokenizer_config.json")

    @cached_property
    def template(self) -> Any:
        """It comes with the model, so it runs in a sandbox."""
        file = self.folder / "chat_template.jinja"
        source = read_text(file) if file.exists() else self.settings.get("chat_template")
        if isinstance(source, list):
            source = next((each["template"] for each in source if each["name"] == "default"), None)
        if not source:
            raise FileError(f"{self.folder}: has no chat template, so this model only continues text")
        jinja = optional("jinja2.sandbox").ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        jinja.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
        jinja.globals |= {"raise_exception": refuse, "strftime_now": time.strftime}
        source = re.sub(r"(\{%-?\s*)generation\b", r"\1if true", source)  # a block that only training uses
        try:
            return jinja.from_string(re.sub(r"(\{%-?\s*)endgeneration\b", r"\1endif", source))
        except optional("jinja2").TemplateError as failure:
            raise FileError(f"{self.folder}: the chat template is malformed: {failure}") from None

    def prompt(self, messages: Messages) -> str:
        special = {
            name: token["content"] if isinstance(token, dict) else token
            for name, token in self.settings.items()
            if name.endswith("_token") and isinstance(token, str | dict)
        }
        if isinstance(messages, str) or not all(
            isinstance(each, Mapping) and "role" in each for each in messages
        ):
            raise ArgumentError('messages are a list such as [{"role": "user", "content": "Hello"}]')
        try:
            return str(self.template.render(messages=messages, add_generation_prompt=True, **special))
        except optional("jinja2").TemplateError as failure:
            refuse(str(failure))
