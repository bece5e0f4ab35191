"""Finds the web pages that come in an installed Python package. Each set has a host name that no DNS answers for."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from evaluation.core.errors import InputError
from evaluation.core.traffic import split_url


@dataclass(frozen=True)
class PackagedSite:
    """Describes pages that the attempt's browser is given straight from their files, with no server and no port."""

    title: str
    host: str
    package: str  # which is also the name of Webbench's extra
    folder: str

    def find_root(self) -> Path:
        """Return the folder of pages. The package is not imported, since that would load what it depends on."""
        spec = find_spec(self.package)
        roots = (Path(place, self.folder) for place in (spec and spec.submodule_search_locations) or ())
        if root := next(filter(Path.is_dir, roots), None):
            return root.resolve()
        raise InputError(f"{self.title} is not installed. Install it with: pip install 'webbench[{self.package}]'")


MINIWOB_SITE = PackagedSite("MiniWoB++", "miniwob.test", "miniwob", "html")
_SITES = {site.host: site for site in (MINIWOB_SITE,)}


def find_site(url: str) -> PackagedSite | None:
    """Return the packaged site that a URL belongs to, if any."""
    return _SITES.get(split_url(url).netloc)
