"""Tries a run's URLs and model before it starts, so that a mistake is found while its form is still open."""

import asyncio
import re
from contextlib import suppress

from evaluation.core.errors import InputError
from evaluation.llm.client import Endpoint, ModelClient, ModelError
from evaluation.network.guard import Guard, locate
from evaluation.network.proxy import explain_connection_failure, open_proxy
from evaluation.running.options import ModelOptions, RunOptions

TIMEOUT_S = 20
_GREETING = [{"role": "user", "content": "Reply with OK."}]
_GREETING_TOKENS = 16
_BUSY = (429, 503, 529)
_FIELD_BY_STATUS = {401: "api_key", 402: "api_key", 403: "api_key"}


async def try_options(options: RunOptions, model: str, guard: Guard) -> str:
    """Return the model that the run would call, or raise `InputError` for the option that is at fault.

    An endpoint that is only slow or busy passes, since a run waits longer and tries again.
    """
    for name, url, schemes in options.list_urls():
        try:
            (await guard.connect(*locate(url, schemes)))[1].close()
        except OSError as error:
            raise InputError(f"could not be reached: {explain_connection_failure(error)}", field=name) from None
    if not (isinstance(options, ModelOptions) and options.api_base):
        return model
    endpoint = Endpoint((options.api_base,), model, options.api_key, 2 * TIMEOUT_S, tries=1)
    async with open_proxy(guard) as proxy, ModelClient(endpoint, proxy) as client:
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(client.complete(_GREETING, max_tokens=_GREETING_TOKENS), TIMEOUT_S)
        except ModelError as error:
            if error.status not in _BUSY or not error.is_transient:
                names_model = model in re.findall(r"[\w./:-]*\w", str(error))
                field = _FIELD_BY_STATUS.get(error.status or 0, "model" if names_model else "api_base")
                raise InputError(f"failed a test call. {str(error).rstrip('.')}", field=field) from None
        return client.model
