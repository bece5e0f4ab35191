"""The default cache, which rate limits use."""

import time
from typing import Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT, BaseCache

from leaderboard.models import CacheEntry

_NEVER = 1e12


class JsonCache(BaseCache):
    """Caches JSON in a table. Django's own backends either pickle their values or are private to one process."""

    def __init__(self, _location: str, params: dict[str, Any]) -> None:
        super().__init__(params)

    def get(self, key: Any, default: Any = None, version: int | None = None) -> Any:
        entry = CacheEntry.objects.filter(key=self.make_key(key, version), expires_at__gt=time.time()).first()
        return entry.value if entry else default

    def set(self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> None:
        CacheEntry.objects.update_or_create(key=self.make_key(key, version), defaults=self._describe(value, timeout))

    def add(self, key: Any, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> bool:
        CacheEntry.objects.filter(key=self.make_key(key, version), expires_at__lte=time.time()).delete()
        columns = self._describe(value, timeout)
        return CacheEntry.objects.get_or_create(key=self.make_key(key, version), defaults=columns)[1]

    def delete(self, key: Any, version: int | None = None) -> bool:
        return bool(CacheEntry.objects.filter(key=self.make_key(key, version)).delete()[0])

    def clear(self) -> None:
        CacheEntry.objects.all().delete()

    def _describe(self, value: Any, timeout: Any) -> dict[str, Any]:
        return {"value": value, "expires_at": self.get_backend_timeout(timeout) or _NEVER}
