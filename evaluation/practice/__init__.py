"""A small shop for agents to practise on, and the suites of tasks that go with it."""
