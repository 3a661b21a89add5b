"""Plays each scenario that the mock hands out: main.py APP TRACING..."""

import asyncio
import importlib
import os
import sys
import traceback
from collections.abc import Awaitable, Callable

import scenario
import tools

App = Callable[[scenario.Scenario], Awaitable[None]]


async def cancel_during_tool(run: asyncio.Future[None]) -> None:
    while not (tools.slow_job_began.is_set() or run.done()):
        await asyncio.sleep(0.02)
    run.cancel()
    await asyncio.wait([run])
    # A framework may leave the tool running, and its span belongs to this scenario.
    await asyncio.sleep(tools.SLOW_JOB_SECONDS)
    if not run.cancelled():
        run.result()


async def play(app: App) -> None:
    while current := scenario.take_next():
        run = asyncio.ensure_future(app(current))
        try:
            await (cancel_during_tool(run) if current.cancel else run)
        except Exception as error:
            traceback.print_exc()
            scenario.tell("raised", error=type(error).__name__)


def main(app: str, *tracings: str) -> None:
    modules = [importlib.import_module(f"tracing.{name}") for name in tracings]

    def call_each(hook: str) -> None:
        for module in modules:
            if hasattr(module, hook):
                getattr(module, hook)()

    if os.environ.get("HIDE_CONTENT"):
        call_each("hide_content")
    asyncio.run(play(importlib.import_module(f"apps.{app}").run))
    call_each("flush")


if __name__ == "__main__":
    main(*sys.argv[1:])
