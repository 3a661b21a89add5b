"""What the mock tells an agent to do, and what the agent tells it back."""

import json
import os
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlencode
from urllib.request import urlopen

MOCK_URL = os.environ["MOCK_URL"]
PROMPT = "What is the weather?"


@dataclass(frozen=True)
class Scenario:
    api: Literal["chat", "responses", "anthropic", "gemini", "bedrock"]
    model: str
    tool: str
    stream: bool
    fails: bool
    approval: Literal["", "granted", "denied"]
    subagent: bool
    cancel: bool

    @property
    def granted(self) -> bool:
        return self.approval == "granted"


def tell(event: str, **details: str) -> bytes:
    with urlopen(f"{MOCK_URL}/stage/{event}", data=urlencode(details).encode()) as response:
        return bytes(response.read())


def take_next() -> Scenario | None:
    body = tell("next")
    return Scenario(**json.loads(body)) if body else None
