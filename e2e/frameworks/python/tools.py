"""The tools of every agent. Each tells the mock that it ran."""

import asyncio
import threading
import time
from collections.abc import Callable
from typing import Any

from scenario import Scenario, tell

Action = Callable[..., Any]

SLOW_JOB_SECONDS = 1.0
slow_job_began = threading.Event()


def get_weather(city: str) -> str:
    """Get the weather.

    Args:
        city: A city.
    """
    tell("ran", tool="get_weather", value=city)
    time.sleep(0.03)  # So that parallel calls overlap.
    if city == "Atlantis":
        raise LookupError("no such city")
    return "sunny"


def delete_record(record: str) -> str:
    """Delete a record.

    Args:
        record: Its name.
    """
    tell("ran", tool="delete_record", value=record)
    return "deleted"


async def slow_job(job: str) -> str:
    """Run a slow job.

    Args:
        job: Its name.
    """
    tell("ran", tool="slow_job", value=job)
    slow_job_began.set()
    await asyncio.sleep(SLOW_JOB_SECONDS)
    return "done"


def tool_of(scenario: Scenario) -> Action:
    tools: list[Action] = [get_weather, delete_record, slow_job]
    return next(tool for tool in tools if tool.__name__ == scenario.tool)
