"""Sends session settings as statements on each new connection, since PgBouncer refuses them as a startup parameter."""

from django.db.backends.postgresql import base

# A machine that vanishes in a transaction must not keep its locks. JIT costs more than it saves on our queries.
_SETTINGS = {"idle_in_transaction_session_timeout": "300s", "jit": "off"}


class DatabaseWrapper(base.DatabaseWrapper):
    def init_connection_state(self) -> None:
        super().init_connection_state()
        if "options" not in self.settings_dict["OPTIONS"]:  # an operator's own take their place
            self.connection.execute("; ".join(f"SET {name} = '{value}'" for name, value in _SETTINGS.items()))
