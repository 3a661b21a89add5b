from collections.abc import Awaitable, Callable

from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent
from semantic_kernel.connectors.ai.anthropic import AnthropicChatCompletion
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.filters import AutoFunctionInvocationContext
from semantic_kernel.functions import FunctionResult, kernel_function

from scenario import PROMPT, Scenario
from tools import Action, tool_of

Next = Callable[[AutoFunctionInvocationContext], Awaitable[None]]


def agent_of(s: Scenario, name: str, tool: Action) -> ChatCompletionAgent:
    async def ask_first(context: AutoFunctionInvocationContext, next: Next) -> None:
        if s.granted:
            await next(context)
        else:
            context.function_result = FunctionResult(function=context.function.metadata, value="The user said no.")

    kernel = Kernel()
    kernel.add_function("tools", kernel_function(tool))
    if s.approval:
        kernel.add_filter("auto_function_invocation", ask_first)
    service = (AnthropicChatCompletion if s.api == "anthropic" else OpenAIChatCompletion)(ai_model_id=s.model)
    return ChatCompletionAgent(name=name, service=service, kernel=kernel)


async def run(s: Scenario) -> None:
    async def researcher(question: str) -> str:
        """Ask the researcher."""
        return str(await agent_of(s, "researcher", tool_of(s)).get_response(question))

    agent = agent_of(s, "assistant", researcher if s.subagent else tool_of(s))
    if s.stream:
        async for _ in agent.invoke_stream(PROMPT):
            pass
    else:
        await agent.get_response(PROMPT)
