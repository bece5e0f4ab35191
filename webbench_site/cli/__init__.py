"""The `webbench` command. A subcommand's module is imported only when it is asked for."""

import io
import pkgutil
import sys
from typing import Any

import click

_COMMANDS = {
    "backup": "webbench_site.cli.upkeep:backup",
    "check": "webbench_site.cli.check:check",
    "clean": "webbench_site.cli.upkeep:clean",
    "compare": "webbench_site.cli.compare:compare",
    "convert": "webbench_site.cli.convert:convert",
    "doctor": "webbench_site.cli.upkeep:doctor",
    "fetch": "webbench_site.cli.fetch:fetch",
    "harbor": "webbench_site.cli.harbor:harbor",
    "import": "webbench_site.cli.import_results:import_results",
    "labels": "webbench_site.cli.labels:labels",
    "models": "webbench_site.cli.models:models",
    "naveval": "webbench_site.cli.naveval:naveval",
    "practice": "webbench_site.cli.practice:practice",
    "restore": "webbench_site.cli.upkeep:restore",
    "run": "webbench_site.cli.run:run",
    "sandbox": "webbench_site.cli.sandbox:sandbox",
    "schema": "webbench_site.cli.convert:schema",
    "score": "webbench_site.cli.score:score",
    "serve": "webbench_site.cli.serve:serve",
    "ssim": "webbench_site.cli.ssim:ssim",
    "submit": "webbench_site.cli.submit:submit",
    "suite": "webbench_site.cli.suite:suite",
    "verify": "webbench_site.cli.verify:verify",
    "view": "webbench_site.cli.view:view",
    "visual": "webbench_site.cli.visual:visual",
    "web": "webbench_site.cli.serve:web",
    "worker": "webbench_site.cli.serve:worker",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return pkgutil.resolve_name(_COMMANDS[cmd_name]) if cmd_name in _COMMANDS else None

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


@click.group(cls=_LazyGroup)
@click.version_option(package_name="webbench")
def main() -> None:
    """A leaderboard and replay viewer for web agents."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for terminals that cannot show a task's text
