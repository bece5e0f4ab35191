"""What the pages, the API and the admin of every topic share."""
