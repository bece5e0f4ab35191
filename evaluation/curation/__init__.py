"""This package helps to maintain a set of tasks: it lists changes, finds likely mistakes and exports the tasks."""
