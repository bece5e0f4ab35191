"""WebVoyager's tasks, in the form that open-operator-evals runs."""

from dataclasses import replace

from evaluation.downloads import RemoteFile, SuiteSource

_FOLDER = "eval/data/webvoyager"

_WEBVOYAGER = SuiteSource(
    name="webvoyager",
    title="WebVoyager",
    description="643 questions on 15 live websites, with the 51 since found impossible or outdated retired.",
    licence="The tasks are WebVoyager's (He et al., 2024), under Apache-2.0. The repository that holds this copy "
    "and its exclusion list, open-operator-evals by Notte Labs, states no licence.",
    host="git",
    repository="https://github.com/nottelabs/open-operator-evals",
    revision="50f8e472230cbcc9c4ff24e1e8ed5ae42683b238",
    tasks=RemoteFile(f"{_FOLDER}/webvoyager.jsonl", "b5c50649aa9caf5f299e1ef94e8d843760222bbfe790d8b3931664f7cb3ac59f"),
    exclusions=RemoteFile(
        f"{_FOLDER}/webvoyager_excluded.jsonl", "24b280e8b9d942e0e7819a036bb7a97bf3eeb7edb1ea0b2e4f8fff896e668f00"
    ),
)
_WEBVOYAGER_30 = replace(
    _WEBVOYAGER,
    name="webvoyager30",
    title="WebVoyager30",
    description="30 of WebVoyager's questions, on 15 live websites, each tried 8 times.",
    tasks=RemoteFile(
        f"{_FOLDER}/webvoyager_simple.jsonl", "09c9e30f8bc7f47e6039764d4fa58f74d2617c0cd47d5f0ba372b1274e52a893"
    ),
    exclusions=None,
    trials=8,
)

SOURCES = (_WEBVOYAGER, _WEBVOYAGER_30)
