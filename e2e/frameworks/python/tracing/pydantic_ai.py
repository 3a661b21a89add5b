from pydantic_ai import Agent

import sdk  # noqa: F401

Agent.instrument_all()


def hide_content() -> None:
    from pydantic_ai import InstrumentationSettings

    Agent.instrument_all(InstrumentationSettings(include_content=False))
