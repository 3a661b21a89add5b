"""Writes a price table, and what genai-prices charges by it for a grid of requests.

Usage: reference.py DIRECTORY [TABLE]. The table defaults to the one in the package, whose updater is never started.
"""

import dataclasses
import json
import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

from genai_prices import Usage, data, types
from genai_prices.data_snapshot import DataSnapshot

Counts = tuple[int, int, int, int, int]

DATES = [datetime(2024, 1, 15, 12, tzinfo=UTC), datetime(2026, 2, 1, tzinfo=UTC), datetime(2030, 7, 4, 23, tzinfo=UTC)]
# Input, output, cache read, cache write, reasoning.
COUNTS: list[Counts] = [(1013, 211, 0, 0, 0), (9973, 797, 6007, 1009, 307), (100, 10, 70, 50, 20)]


def encode(value: object) -> object:
    """Turns the package's objects back into its file format."""
    if isinstance(value, Decimal | date | time):
        return str(value)
    if isinstance(value, types.ModelPrice):
        return vars(value)
    assert dataclasses.is_dataclass(value), value
    return {key.rstrip("_"): member for key, member in vars(value).items() if key != "extractors"}


def literals(clause: types.MatchLogic) -> Iterator[str]:
    for key, operand in vars(clause).items():
        if isinstance(operand, list):
            for part in operand:
                yield from literals(part)
        elif key != "regex":
            yield operand


def names(model: types.ModelInfo) -> list[str]:
    """Returns names that may match the model, or one before it, or none."""
    dated = [model.id + suffix for suffix in ("-20251211", "-2025-12-11", "-tts")]
    return sorted({model.id, model.id.upper(), *dated, *literals(model.match)})


def periods(model: types.ModelInfo) -> list[types.ConditionalPrice]:
    return model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]


def times(model: types.ModelInfo) -> list[datetime]:
    """Returns DATES, and both sides of each change of price."""
    changes = []
    for period in periods(model):
        if isinstance(period.constraint, types.StartDateConstraint):
            changes.append(datetime.combine(period.constraint.start_date, time(), UTC))
        elif period.constraint:
            edges = period.constraint.start_time, period.constraint.end_time
            changes += [datetime.combine(day, edge) for day in DATES for edge in edges]
    return DATES + changes + [change - timedelta(microseconds=1) for change in changes]


def counts(model: types.ModelInfo) -> list[Counts]:
    """Returns COUNTS, and both sides of each tier."""
    prices = [price for period in periods(model) for price in vars(period.prices).values()]
    starts = {tier.start for price in prices if isinstance(price, types.TieredPrices) for tier in price.tiers}
    return COUNTS + [(start + step, 797, 601, 101, 307) for start in sorted(starts) for step in (0, 1)]


def quote(snapshot: DataSnapshot, provider: str, name: str, at: datetime, tokens: Counts) -> dict[str, object]:
    usage = Usage(
        input_tokens=tokens[0],
        output_tokens=tokens[1],
        cache_read_tokens=tokens[2],
        cache_write_tokens=tokens[3],
        output_reasoning_tokens=tokens[4],
    )
    request = {"provider": provider, "model": name, "time": at.isoformat(), "tokens": tokens}
    try:
        result = snapshot.calc(usage, name, provider or None, None, at)
    except (LookupError, ValueError) as error:
        rest = name.partition("/")[2]
        retries = [quote(snapshot, provider, rest, at, tokens)] if rest and provider else []
        if not provider and ":" in name:
            retries.append(quote(snapshot, "aws", name, at, tokens))
        return request | {"refusal": str(error), "retries": [retry["cost"] for retry in retries if "cost" in retry]}
    keys = [key for key, price in vars(result.model_price).items() if price is not None]
    return request | {"cost": f"{result.total_price.normalize():f}", "keys": keys}


def cases(snapshot: DataSnapshot) -> Iterator[dict[str, object]]:
    for provider in snapshot.providers:
        resellers = [p.id for p in snapshot.providers if provider.id in (p.fallback_model_providers or [])]
        for model in provider.models:
            for name in names(model):
                own = provider.find_model(name) is model
                for at in times(model) if own else DATES[:1]:
                    for tokens in counts(model) if own else COUNTS[:1]:
                        entry = f"{provider.id} {model.id}"
                        yield quote(snapshot, provider.id, name, at, tokens) | {"entry": entry, "reached": own}
                for other in ["", *resellers]:
                    yield quote(snapshot, other, name, DATES[1], COUNTS[1])
                yield quote(snapshot, "litellm", f"{provider.id}/{name}", DATES[1], COUNTS[1])


def main(directory: str, table: str = "") -> None:
    text = Path(table).read_text() if table else json.dumps(data.providers, default=encode)
    providers = types._providers_from_raw(json.loads(text)) if table else data.providers
    Path(directory, "table.json").write_text(text)
    with Path(directory, "cases.jsonl").open("w") as out:
        for case in cases(DataSnapshot(providers, from_auto_update=False)):
            print(json.dumps(case), file=out)


if __name__ == "__main__":
    main(*sys.argv[1:])
