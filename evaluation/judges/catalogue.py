"""The judges that any family of trajectories offers."""

from evaluation.judges.naveval import NAVEVAL
from evaluation.judges.webjudge import WEBJUDGE
from evaluation.judges.webvoyager import WEBVOYAGER

JUDGES = (NAVEVAL, WEBVOYAGER, WEBJUDGE)
