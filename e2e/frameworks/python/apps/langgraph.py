import sys
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolRetryMiddleware
from langchain.chat_models import init_chat_model
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from scenario import MOCK_URL, PROMPT, Scenario
from tools import tool_of

MODELS: dict[str, dict[str, Any]] = {
    "chat": {"model_provider": "openai", "stream_usage": True},
    "responses": {"model_provider": "openai", "use_responses_api": True},
    "anthropic": {"model_provider": "anthropic"},
    "gemini": {"model_provider": "google_genai", "base_url": MOCK_URL},
    "bedrock": {"model_provider": "bedrock_converse"},
}


def asking(question: str) -> dict[str, Any]:
    return {"messages": [{"role": "user", "content": question}]}


async def run(s: Scenario) -> None:
    model = init_chat_model(s.model, **MODELS[s.api])
    tool = tool_of(s)
    if s.subagent:
        inner = create_agent(model, [tool], name="researcher")

        async def researcher(question: str) -> str:
            """Ask the researcher."""
            return str((await inner.ainvoke(asking(question)))["messages"][-1].text)

        tool = researcher
    middleware: list[Any] = []
    if s.approval:
        middleware.append(HumanInTheLoopMiddleware({s.tool: True}))
    if s.fails:  # With no retries of its own, this hands a tool's error to the model.
        middleware.append(ToolRetryMiddleware(max_retries=0))
    agent = create_agent(
        model, [tool], name="assistant", middleware=middleware, checkpointer=InMemorySaver() if s.approval else None
    )
    callbacks = getattr(sys.modules.get("tracing.langfuse"), "callbacks", None)
    config: Any = {"configurable": {"thread_id": "thread-1"} if s.approval else {}, "callbacks": callbacks}
    if s.stream:
        async for _ in agent.astream(asking(PROMPT), config, stream_mode="messages"):
            pass
        return
    await agent.ainvoke(asking(PROMPT), config)
    if s.approval:
        await agent.ainvoke(Command(resume={"decisions": [{"type": "approve" if s.granted else "reject"}]}), config)
