"""A folder of numbered screenshots."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from evaluation.evidence import Evidence, ImageFile, Screenshot
from evaluation.files.images import inspect_image
from evaluation.files.sources import Source
from evaluation.limits import MAX_FRAMES, Limits
from evaluation.problems import InputError

_NUMBERED = re.compile(r"[^0-9]{0,100}([0-9]{1,18}).{0,100}\.(?:png|jpe?g|webp)", re.IGNORECASE)


@dataclass(frozen=True)
class Screenshots:
    by_number: dict[int, Screenshot]  # the first number in each name, in order
    files: dict[str, ImageFile]
    unreadable: tuple[str, ...]

    def after(self, steps: int) -> list[Screenshot]:
        return [screenshot for number, screenshot in self.by_number.items() if number >= steps]


def read_screenshots(source: Source, folder: str) -> Screenshots:
    numbered = ((_NUMBERED.fullmatch(posixpath.basename(path)), path) for path in source.list_folder(folder))
    paths = {int(match[1]): path for match, path in numbered if match}
    if len(paths) > MAX_FRAMES:
        raise InputError(f"is over the limit of {MAX_FRAMES:,} screenshots", file=folder)
    by_number, files, unreadable = {}, {}, []
    size_bytes = 0
    for number, path in sorted(paths.items()):
        content, name = source.read(path), posixpath.basename(path)
        size_bytes += len(content)
        source.check_attempt_size(folder, size_bytes)
        if info := inspect_image(content, path, source.limits):
            by_number[number] = Screenshot(file=name, width=info.width, height=info.height)
            files[name] = ImageFile(content, info.media_type)
        else:
            unreadable.append(path)
    return Screenshots(by_number, files, tuple(unreadable))


def check_screenshots(evidence: Evidence, images: Mapping[str, ImageFile], path: str, limits: Limits) -> None:
    """For evidence that names its own screenshots, with their sizes."""
    sizes = {}
    for screenshot in evidence.trajectory.screenshots if evidence.trajectory else []:
        name = screenshot.file
        if name not in sizes:
            sizes[name] = inspect_image(images[name].content, name, limits) if name in images else None
        if (info := sizes[name]) is None:
            raise InputError(f"names the screenshot {name}, which is not among its images", file=path)
        if (screenshot.width, screenshot.height) != (
            info.width,
            info.height,
        ) or not 0 <= screenshot.frame < info.frames:
            raise InputError(f"gives {name} a size or frame that it lacks: it is {info.width}x{info.height}", file=path)
