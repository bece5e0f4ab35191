"""Local stand-ins for a publisher's repository."""

import subprocess

from tests.support.results import write_folder


def make_repository(folder, files):
    """Commit the files, and give the commit's hash."""

    def git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()

    write_folder(folder, files)
    git("init", "--quiet")
    git("config", "uploadpack.allowFilter", "true")
    git("add", ".")
    git("commit", "--quiet", "--message", "Tasks")
    return git("rev-parse", "HEAD")
