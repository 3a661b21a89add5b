from typing import Any

from agno.agent import Agent
from agno.db.in_memory import InMemoryDb
from agno.models.anthropic import Claude
from agno.models.google import Gemini
from agno.models.openai import OpenAIChat, OpenAIResponses
from agno.tools import tool

from scenario import PROMPT, Scenario
from tools import Action, tool_of

MODELS: dict[str, Any] = {"chat": OpenAIChat, "responses": OpenAIResponses, "anthropic": Claude, "gemini": Gemini}


def agent_of(s: Scenario, name: str, action: Action) -> Agent:
    tools = [tool(requires_confirmation=bool(s.approval))(action)]
    return Agent(name=name, model=MODELS[s.api](id=s.model), tools=tools, db=InMemoryDb(), telemetry=False)


async def run(s: Scenario) -> None:
    async def researcher(question: str) -> str:
        """Ask the researcher."""
        return str((await agent_of(s, "researcher", tool_of(s)).arun(question)).content)

    agent = agent_of(s, "assistant", researcher if s.subagent else tool_of(s))
    if s.stream:
        async for _ in agent.arun(PROMPT, stream=True):
            pass
        return
    result = await agent.arun(PROMPT)
    if s.approval:
        for requirement in result.active_requirements:
            requirement.confirm() if s.granted else requirement.reject()
        await agent.acontinue_run(result)
