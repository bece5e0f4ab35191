"""The layouts that any family of trajectories reads, in the order in which they are looked for."""

from evaluation.layouts.browser_use import BROWSER_USE
from evaluation.layouts.mind2web import MIND2WEB
from evaluation.layouts.native import NATIVE
from evaluation.layouts.webretriever import WEBRETRIEVER
from evaluation.layouts.webvoyager import WEBVOYAGER_LAYOUT

TRAJECTORY_LAYOUTS = (NATIVE, MIND2WEB, WEBRETRIEVER, WEBVOYAGER_LAYOUT, BROWSER_USE)
