from typing import Any

from google.adk.agents import Agent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from google.adk.tools.agent_tool import AgentTool
from google.genai.types import Content, FunctionResponse, Part

from scenario import PROMPT, Scenario
from tools import tool_of


def tell_model(error: Exception, **_: object) -> dict[str, str]:
    """Without this callback, a tool's exception ends the run."""
    return {"error": str(error).splitlines()[0]}


async def run(s: Scenario) -> None:
    tool: Any = FunctionTool(tool_of(s), require_confirmation=bool(s.approval))
    if s.subagent:
        tool = AgentTool(Agent(name="researcher", model=s.model, tools=[tool]))
    on_error: Any = tell_model
    runner = InMemoryRunner(Agent(name="assistant", model=s.model, tools=[tool], on_tool_error_callback=on_error))
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="user")
    config = RunConfig(streaming_mode=StreamingMode.SSE if s.stream else StreamingMode.NONE)

    async def send(part: Part) -> list[Any]:
        message = Content(role="user", parts=[part])
        events = runner.run_async(user_id="user", session_id=session.id, new_message=message, run_config=config)
        return [call async for event in events for call in event.get_function_calls()]

    calls = await send(Part(text=PROMPT))
    if s.approval:
        ask = next(call for call in calls if call.name == "adk_request_confirmation")
        await send(
            Part(function_response=FunctionResponse(id=ask.id, name=ask.name, response={"confirmed": s.granted}))
        )
