"""The prices of known models, from the list inside genai-prices. Nothing is fetched."""

import re
from datetime import UTC, date, datetime, time
from functools import lru_cache
from urllib.parse import urlsplit

from ragjudge_core.providers.presets import PRESETS
from ragjudge_core.records import Connection, ListPrice

# The list holds no date, so this is the day of its release. It moves with the pinned version.
VERSION, RELEASED = "0.4.1", "22 December 2026"
# There, whoever deploys a model names it, so the name says nothing of the price.
NAMED_BY_USERS = {"azure", "modal"}
TOKENS = 1000  # A prompt of this length is in every model's first price tier.


def list_price(connection: Connection) -> ListPrice | None:
    """Find a model's price, but only at the address of a provider that publishes one for it."""
    if PRESETS[connection.provider].local or not connection.base_url.startswith("https://"):
        return None
    return _look_up(connection.base_url, connection.model, datetime.now(UTC).date())


@lru_cache
def _look_up(url: str, model: str, day: date) -> ListPrice | None:
    import genai_prices

    usage = genai_prices.Usage(input_tokens=TOKENS, output_tokens=TOKENS)
    # Some providers charge less at night. A budget is safe only with the higher price.
    hours = [datetime.combine(day, time(hour), UTC) for hour in range(24)]
    try:
        by_hour = [
            genai_prices.calc_price(usage, model, provider_api_url=url, genai_request_timestamp=at)
            for at in hours
        ]
    except LookupError:
        return None
    found = max(by_hour, key=lambda each: each.total_price)
    if found.provider.id in NAMED_BY_USERS or not _covers_host(found.provider.api_pattern, url):
        return None
    # The list does not tell a free model from one with no figures, and some add a fee a request.
    by_token = found.total_price == found.input_price + found.output_price
    if not (found.input_price and found.output_price and by_token):
        return None
    version = genai_prices.__version__
    dated = RELEASED if version == VERSION else f"after {RELEASED}"
    return ListPrice(
        input=float(found.input_price * 1_000_000 / TOKENS),
        output=float(found.output_price * 1_000_000 / TOKENS),
        source=f"genai-prices {version}, dated {dated}",
    )


def _covers_host(pattern: str, url: str) -> bool:
    """Refuse a host that only begins like a provider's, such as api.openai.company.example."""
    matched = re.match(pattern, url)
    return matched is not None and matched.end() >= len(f"https://{urlsplit(url).hostname}")
