"""The admin's pages for accounts and teams."""
