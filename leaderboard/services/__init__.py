"""Everything that writes. Pages, the API, the admin, commands and workers all come through here."""
