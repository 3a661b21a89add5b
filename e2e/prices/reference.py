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
from genai_prices.data_units import unit_data

Counts = dict[str, int]
Context = dict[str, str]

DATES = [datetime(2024, 1, 15, 12, tzinfo=UTC), datetime(2026, 2, 1, tzinfo=UTC), datetime(2030, 7, 4, 23, tzinfo=UTC)]
CACHED = {"output_tokens": 797, "cache_read_tokens": 601, "cache_write_tokens": 101, "output_reasoning_tokens": 307}
COUNTS: list[Counts] = [{"input_tokens": 1013, "output_tokens": 211}, {"input_tokens": 9973} | CACHED]
# What a span can show. The package's other conditions, such as a route, are on no span.
TERMS = {"service_tier", "speed", "processing"}
PRICE_KEYS: dict[str, str] = {unit: row.get("price_key", unit) for unit, row in unit_data.items()}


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


def wholes(unit: str) -> list[str]:
    """Returns the unit and all that it lies inside, the narrowest first."""
    own = unit_data[unit]["dimensions"].items()
    found = [other for other, row in unit_data.items() if row["dimensions"].items() <= own]
    return sorted(found, key=lambda other: -len(unit_data[other]["dimensions"]))


def using(unit: str) -> Counts:
    """Returns a request that has some of the unit, and more of the widest one around it."""
    around = wholes(unit)
    return dict.fromkeys(around, 7200) | {around[-1]: 10800}


def counts(model: types.ModelInfo) -> list[Counts]:
    """Returns COUNTS, both sides of each tier, and some of each unit that has a price."""
    prices = {
        (key, id(price)): price for period in periods(model) for key, price in vars(period.prices).items() if price
    }
    starts = {tier.start for price in prices.values() if isinstance(price, types.TieredPrices) for tier in price.tiers}
    keys = {key for key, _ in prices}
    tiers = [{"input_tokens": start + step} | CACHED for start in sorted(starts) for step in (0, 1)]
    return COUNTS + tiers + [using(unit) for unit, key in PRICE_KEYS.items() if key in keys and unit != "requests"]


def contexts(model: types.ModelInfo, at: datetime) -> list[Context]:
    """Leaves out a variant that is not in force. The package then charges the standard rates, and we give no price."""
    in_force = [v for v in model.price_variants or [] if not v.constraint or v.constraint.active(at)]
    return [dict(variant.when) for variant in in_force if set(variant.when) <= TERMS]


def quote(
    snapshot: DataSnapshot, provider: str, name: str, at: datetime, used: Counts, context: Context | None = None
) -> dict[str, object]:
    request = {"provider": provider, "model": name, "time": at.isoformat(), "counts": used, "context": context}
    try:
        result = snapshot.calc(Usage(**used), name, provider or None, None, at, context)
    except (LookupError, ValueError) as error:
        rest = name.partition("/")[2]
        retries = [quote(snapshot, provider, rest, at, used)] if rest and provider else []
        if not provider and ":" in name:
            retries.append(quote(snapshot, "aws", name, at, used))
        return request | {"refusal": str(error), "retries": [retry["cost"] for retry in retries if "cost" in retry]}
    keys = [key for key, price in vars(result.model_price).items() if price is not None]
    return request | {"cost": f"{result.total_price.normalize():f}", "keys": keys}


def every_unit() -> dict[str, object]:
    """Returns a provider with a model for each unit, since no real model has a price for most of them."""
    models = []
    for unit in PRICE_KEYS:
        prices = {PRICE_KEYS[whole]: 9 * (i + 1) for i, whole in enumerate(wholes(unit))}
        models.append({"id": unit, "match": {"equals": unit}, "prices": prices})
    return {"id": "every-unit", "name": "Every unit", "api_pattern": "https://every\\.example", "models": models}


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
                for at in times(model) if name == model.id and own else []:
                    for context in contexts(model, at):
                        for tokens in counts(model):
                            yield quote(snapshot, provider.id, name, at, tokens, context)
                for other in ["", *resellers]:
                    yield quote(snapshot, other, name, DATES[1], COUNTS[1])
                yield quote(snapshot, "litellm", f"{provider.id}/{name}", DATES[1], COUNTS[1])


def main(directory: str, table: str = "") -> None:
    text = Path(table).read_text() if table else json.dumps(data.providers, default=encode)
    raw = [*json.loads(text), every_unit()]
    providers = types._providers_from_raw(raw) if table else [*data.providers, *types._providers_from_raw(raw[-1:])]
    Path(directory, "table.json").write_text(json.dumps(raw))
    with Path(directory, "cases.jsonl").open("w") as out:
        for case in cases(DataSnapshot(providers, from_auto_update=False)):
            print(json.dumps(case), file=out)


if __name__ == "__main__":
    main(*sys.argv[1:])
