from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Empty

from kombu import Connection


def connect(folder):
    return Connection("localhost", transport="webbench_site.broker:Transport", transport_options={"folder": folder})


def drain(folder):
    bodies = []
    with connect(folder) as connection, suppress(Empty):
        queue = connection.SimpleQueue("jobs", no_ack=True)
        while True:
            bodies.append(queue.get_nowait().payload)
    return bodies


def test_each_message_reaches_one_of_several_readers_past_a_damaged_one(tmp_path):
    with connect(tmp_path) as connection:
        queue = connection.SimpleQueue("jobs")
        for number in range(100):
            queue.put(number)
    (tmp_path / "jobs" / "0-torn.message").write_text('{"body": ')
    with ThreadPoolExecutor(4) as pool:
        assert sorted(body for bodies in pool.map(drain, [tmp_path] * 4) for body in bodies) == list(range(100))
