"""Locks, triggers and bulk writes."""
