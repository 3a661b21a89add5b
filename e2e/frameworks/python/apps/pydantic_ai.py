from typing import Any

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelRetry, RunContext, Tool

import tools
from scenario import PROMPT, Scenario

PROVIDERS = {"chat": "openai-chat", "responses": "openai-responses", "gemini": "google"}


def get_weather(city: str) -> str:
    """Get the weather."""
    try:
        return tools.get_weather(city)
    except LookupError as error:  # Any other exception ends the run.
        raise ModelRetry(str(error)) from error


async def run(s: Scenario) -> None:
    model = f"{PROVIDERS.get(s.api, s.api)}:{s.model}"
    function = get_weather if s.tool == "get_weather" else tools.tool_of(s)
    tool: Tool[Any] = Tool(function, requires_approval=bool(s.approval))
    if s.subagent:
        inner = Agent(model, name="researcher", tools=[tool])

        async def researcher(ctx: RunContext[None], question: str) -> str:
            """Ask the researcher."""
            return str((await inner.run(question, usage=ctx.usage)).output)

        tool = Tool(researcher)
    agent: Agent[Any, Any] = Agent(
        model, name="assistant", tools=[tool], output_type=[str, DeferredToolRequests] if s.approval else str
    )
    if s.stream:
        async with agent.run_stream(PROMPT) as stream:
            await stream.get_output()
        return
    result = await agent.run(PROMPT)
    if s.approval:
        answers = DeferredToolResults(approvals={call.tool_call_id: s.granted for call in result.output.approvals})
        await agent.run(message_history=result.all_messages(), deferred_tool_results=answers)
