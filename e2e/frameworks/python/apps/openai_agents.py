from typing import Any

from agents import Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel, Runner, function_tool
from openai import AsyncOpenAI

from scenario import PROMPT, Scenario
from tools import tool_of


async def run(s: Scenario) -> None:
    model = (OpenAIChatCompletionsModel if s.api == "chat" else OpenAIResponsesModel)(s.model, AsyncOpenAI())
    tool: Any = function_tool(tool_of(s), needs_approval=bool(s.approval))
    if s.subagent:
        tool = Agent(name="researcher", model=model, tools=[tool]).as_tool("researcher", "Ask the researcher.")
    agent = Agent(name="assistant", model=model, tools=[tool])
    if s.stream:
        async for _ in Runner.run_streamed(agent, PROMPT).stream_events():
            pass
        return
    result = await Runner.run(agent, PROMPT)
    if s.approval:
        state = result.to_state()
        (state.approve if s.granted else state.reject)(result.interruptions[0])
        await Runner.run(agent, state)
