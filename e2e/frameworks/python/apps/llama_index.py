import asyncio
from collections.abc import Callable
from typing import Any

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.openai import OpenAI

from scenario import MOCK_URL, PROMPT, Scenario
from tools import tool_of


def llm_of(s: Scenario) -> Any:
    if s.api == "anthropic":
        return Anthropic(model=s.model, base_url=MOCK_URL)
    return OpenAI(model=s.model, additional_kwargs={"stream_options": {"include_usage": True}} if s.stream else {})


async def ask(s: Scenario, name: str, tool: Callable[..., Any], question: str) -> str:
    handler = FunctionAgent(name=name, llm=llm_of(s), tools=[tool], streaming=s.stream).run(question)
    try:
        return str(await asyncio.shield(handler))
    except asyncio.CancelledError:
        await handler.cancel_run()
        raise


async def run(s: Scenario) -> None:
    async def researcher(question: str) -> str:
        """Ask the researcher."""
        return await ask(s, "researcher", tool_of(s), question)

    await ask(s, "assistant", researcher if s.subagent else tool_of(s), PROMPT)
