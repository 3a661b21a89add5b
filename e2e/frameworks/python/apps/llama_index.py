import asyncio

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.openai import OpenAI

import tools
from scenario import MOCK_URL, PROMPT, Scenario


def llm_of(s: Scenario) -> Anthropic | OpenAI:
    if s.api == "anthropic":
        return Anthropic(model=s.model, base_url=MOCK_URL)
    return OpenAI(model=s.model, additional_kwargs={"stream_options": {"include_usage": True}} if s.stream else {})


async def delete_record(ctx: Context, record: str) -> str:
    """Delete a record."""
    await ctx.wait_for_event(HumanResponseEvent, waiter_id="approval", waiter_event=InputRequiredEvent())
    return tools.delete_record(record)


async def ask(s: Scenario, name: str, tool: tools.Action, question: str) -> str:
    handler = FunctionAgent(name=name, llm=llm_of(s), tools=[tool], streaming=s.stream).run(question)
    if s.approval:
        async for event in handler.stream_events():
            if isinstance(event, InputRequiredEvent):
                handler.ctx.send_event(HumanResponseEvent())
    try:
        return str(await asyncio.shield(handler))
    except asyncio.CancelledError:
        await handler.cancel_run()
        raise


async def run(s: Scenario) -> None:
    async def researcher(question: str) -> str:
        """Ask the researcher."""
        return await ask(s, "researcher", tools.tool_of(s), question)

    tool = delete_record if s.approval else tools.tool_of(s)
    await ask(s, "assistant", researcher if s.subagent else tool, PROMPT)
