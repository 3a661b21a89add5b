import asyncio

from crewai import LLM, Agent, Crew, Task
from crewai.hooks import clear_before_tool_call_hooks, register_before_tool_call_hook
from crewai.tools import tool

from scenario import PROMPT, Scenario
from tools import Action, tool_of


def kick_off(s: Scenario, role: str, action: Action, question: str) -> str:
    llm = LLM(model=f"openai/{s.model}", stream=s.stream)
    agent = Agent(role=role, goal="Answer.", backstory="None.", llm=llm, tools=[tool(action)])
    return str(Crew(agents=[agent], tasks=[Task(description=question, expected_output="Text.", agent=agent)]).kickoff())


async def run(s: Scenario) -> None:
    def researcher(question: str) -> str:
        """Ask the researcher."""
        return kick_off(s, "researcher", tool_of(s), question)

    clear_before_tool_call_hooks()
    if s.approval:
        register_before_tool_call_hook(lambda _: s.granted)
    await asyncio.to_thread(kick_off, s, "assistant", researcher if s.subagent else tool_of(s), PROMPT)
