from typing import Any

from agent_framework import Agent, Message, tool
from agent_framework_anthropic import AnthropicClient
from agent_framework_bedrock import BedrockChatClient
from agent_framework_gemini import GeminiChatClient
from agent_framework_openai import OpenAIChatClient, OpenAIChatCompletionClient

from scenario import PROMPT, Scenario
from tools import tool_of

CLIENTS: dict[str, Any] = {
    "chat": OpenAIChatCompletionClient,
    "responses": OpenAIChatClient,
    "anthropic": AnthropicClient,
    "gemini": GeminiChatClient,
    "bedrock": BedrockChatClient,
}


async def run(s: Scenario) -> None:
    client = CLIENTS[s.api](model=s.model)
    action = tool(tool_of(s), approval_mode="always_require" if s.approval else "never_require")
    if s.subagent:
        action = Agent(client, name="researcher", tools=[action]).as_tool()
    agent = Agent(client, name="assistant", tools=[action])
    session = agent.create_session()
    if s.stream:
        async for _ in agent.run(PROMPT, session=session, stream=True):
            pass
        return
    result = await agent.run(PROMPT, session=session)
    if s.approval:
        answer = result.user_input_requests[0].to_function_approval_response(s.granted)
        await agent.run(Message("user", [answer]), session=session)
