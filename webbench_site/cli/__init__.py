"""The `webbench` command. Subcommands import Django and NumPy only when they run."""

import io
import sys
from typing import Any

import click

from webbench_site.cli.check import check
from webbench_site.cli.compare import compare
from webbench_site.cli.convert import convert, schema
from webbench_site.cli.fetch import fetch
from webbench_site.cli.harbor import harbor
from webbench_site.cli.import_results import import_results
from webbench_site.cli.labels import labels
from webbench_site.cli.models import models
from webbench_site.cli.naveval import naveval
from webbench_site.cli.practice import practice
from webbench_site.cli.run import run
from webbench_site.cli.sandbox import sandbox
from webbench_site.cli.score import score
from webbench_site.cli.serve import serve, web, worker
from webbench_site.cli.ssim import ssim
from webbench_site.cli.submit import submit
from webbench_site.cli.suite import suite
from webbench_site.cli.upkeep import backup, clean, doctor, restore
from webbench_site.cli.verify import verify
from webbench_site.cli.view import view
from webbench_site.cli.visual import visual


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        from evaluation.problems import InputError

        try:
            return super().invoke(ctx)
        except (InputError, OSError) as error:
            if isinstance(error, BrokenPipeError):
                raise
            raise click.ClickException(str(error)) from None
        except Exception as error:
            # By name, since most subcommands never import Django.
            if type(error).__module__ == "django.db.utils" and type(error).__name__ == "OperationalError":
                raise click.ClickException(f"The database failed: {error}. Try: webbench doctor") from None
            raise


@click.group(
    cls=_Group,
    commands=[
        serve,
        web,
        worker,
        doctor,
        backup,
        restore,
        clean,
        import_results,
        score,
        compare,
        view,
        check,
        submit,
        suite,
        run,
        models,
        sandbox,
        practice,
        naveval,
        fetch,
        visual,
        verify,
        harbor,
        ssim,
        labels,
        convert,
        schema,
    ],
)
@click.version_option(package_name="webbench")
def main() -> None:
    """A leaderboard and replay viewer for web agents."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for terminals that cannot show a task's text
