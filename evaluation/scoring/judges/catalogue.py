"""The judges that any family of trajectories offers."""

from evaluation.scoring.judges.naveval import NAVEVAL
from evaluation.scoring.judges.webjudge import WEBJUDGE
from evaluation.scoring.judges.webvoyager import WEBVOYAGER

JUDGES = (NAVEVAL, WEBVOYAGER, WEBJUDGE)
