"""The job queue, its workers and their leases."""
