"""Transactions follow one another, as they do on SQLite.

Every service can then check and write without naming rows to lock, and none can deadlock. Reads and single
statements, a lease's renewal among them, never wait for it.
"""

from django.db.backends.postgresql import base

_WRITE_LOCK = 0x77656201


class DatabaseWrapper(base.DatabaseWrapper):
    def set_autocommit(self, autocommit: bool, force_begin_transaction_with_broken_autocommit: bool = False) -> None:
        super().set_autocommit(autocommit, force_begin_transaction_with_broken_autocommit)
        if not autocommit:
            try:
                with self.wrap_database_errors:
                    self.connection.execute("SELECT pg_advisory_xact_lock(%s)", [_WRITE_LOCK])
            except BaseException:
                self.close()  # no `atomic` has been entered, so nothing else would end this transaction
                raise
