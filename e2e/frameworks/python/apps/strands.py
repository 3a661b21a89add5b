from typing import Any

from strands import Agent, tool
from strands.hooks import BeforeToolCallEvent
from strands.models import BedrockModel, Model
from strands.models.anthropic import AnthropicModel
from strands.models.gemini import GeminiModel
from strands.models.openai import OpenAIModel

from scenario import PROMPT, Scenario
from tools import tool_of


def model_of(s: Scenario) -> Model:
    if s.api == "bedrock":
        return BedrockModel(model_id=s.model, streaming=s.stream)
    if s.api == "anthropic":
        return AnthropicModel(model_id=s.model, max_tokens=1024)
    return (GeminiModel if s.api == "gemini" else OpenAIModel)(model_id=s.model)


def ask_first(event: BeforeToolCallEvent) -> None:
    if not event.interrupt("approval"):
        event.cancel_tool = True


async def run(s: Scenario) -> None:
    action: Any = tool(tool_of(s))
    if s.subagent:
        action = Agent(model_of(s), name="researcher", tools=[action], callback_handler=None).as_tool()
    agent = Agent(model_of(s), name="assistant", tools=[action], callback_handler=None)
    if s.approval:
        agent.hooks.add_callback(BeforeToolCallEvent, ask_first)
    result = await agent.invoke_async(PROMPT)
    if result.interrupts:
        await agent.invoke_async(
            [{"interruptResponse": {"interruptId": result.interrupts[0].id, "response": s.granted}}]
        )
