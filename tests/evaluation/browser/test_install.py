from evaluation.browser.install import find_browser


def program(path, exit_code=0):
    path.write_text(f"#!/bin/sh\nexit {exit_code}\n")
    path.chmod(0o755)
    return str(path)


def test_a_stub_on_path_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.delenv("WEBBENCH_BROWSER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    program(tmp_path / "chromium", exit_code=1)
    assert program(tmp_path / "google-chrome") == find_browser()


def test_the_setting_wins_and_is_never_second_guessed(tmp_path, monkeypatch):
    monkeypatch.setenv("WEBBENCH_BROWSER", str(tmp_path / "mine"))
    assert find_browser() is None
    assert program(tmp_path / "mine") == find_browser()
