from typing import Any

from smolagents import LogLevel, OpenAIModel, ToolCallingAgent, tool

from scenario import PROMPT, Scenario
from tools import tool_of


def agent_of(s: Scenario, name: str, tools: list[Any], managed: list[ToolCallingAgent]) -> ToolCallingAgent:
    agent = ToolCallingAgent(
        tools,
        OpenAIModel(s.model),
        name=name,
        description="An agent.",
        managed_agents=managed,
        stream_outputs=s.stream,
        verbosity_level=LogLevel.OFF,
    )
    # The default is several pages long, and each model span repeats it.
    agent.prompt_templates["system_prompt"] = "Answer."
    return agent


async def run(s: Scenario) -> None:
    tools = [tool(tool_of(s))]
    if s.subagent:
        agent_of(s, "assistant", [], [agent_of(s, "researcher", tools, [])]).run(PROMPT)
    else:
        agent_of(s, "assistant", tools, []).run(PROMPT)
