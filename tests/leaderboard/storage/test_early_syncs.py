import threading

from evaluation.core.limits import MIB
from leaderboard.storage import folders


def test_a_folder_is_synced_once_enough_is_written_and_a_slow_disk_does_not_hold_up_the_writer(tmp_path, monkeypatch):
    synced, disk_is_done = [], threading.Event()
    monkeypatch.setattr(folders, "sync_path", lambda path: disk_is_done.wait(10) and synced.append(path))
    with folders.syncing_early(tmp_path) as note_written:
        for size in (1, 100, 200, 300):
            note_written(size * MIB)
        assert not synced
        disk_is_done.set()
    assert synced == [tmp_path]


def test_a_small_folder_is_not_synced_early(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(folders, "sync_path", synced.append)
    with folders.syncing_early(tmp_path) as note_written:
        note_written(MIB)
    assert not synced
