"""Defines `webbench ssim`, which gives one image its visual score against another."""

import json
from pathlib import Path

import click
from pydantic import ValidationError

from evaluation.cli import options
from evaluation.core.environment import read_limits
from evaluation.core.errors import InputError, explain_invalid
from evaluation.core.text import decode_json
from evaluation.files.images import decode_rgb, encode_png
from evaluation.files.tables import TextFile
from evaluation.metrics import PreparedReference, VisualScore


@click.command()
@click.argument("reference", type=options.PATH)
@click.argument("candidate", type=options.PATH)
@click.option("--regions", type=options.PATH, metavar="FILE", help="JSON: a list of regions, or a checkpoint with one.")
@click.option("--heatmap", type=options.PATH, metavar="FILE", help="Write where they differ, as a PNG.")
@options.json_option
def ssim(reference: Path, candidate: Path, regions: Path | None, heatmap: Path | None, as_json: bool) -> None:
    """Give CANDIDATE its visual score against REFERENCE. One that fails still exits with 0."""

    limits = read_limits()
    wanted, given = (
        decode_rgb(TextFile.read(path, limits).content, str(path), limits) for path in (reference, candidate)
    )
    if wanted is None:
        raise InputError("is not a readable image", file=str(reference))
    listed = decode_json(TextFile.read(regions).content, str(regions)) if regions else None
    try:
        prepared = PreparedReference(wanted, listed.get("regions", [listed]) if isinstance(listed, dict) else listed)
    except ValidationError as error:
        raise InputError.of(explain_invalid(error, str(regions))) from None
    except ValueError as error:
        raise InputError(str(error), file=str(regions)) from None
    found = VisualScore(None, None, 0.0) if given is None else prepared.score(given, heatmap=bool(heatmap))
    if heatmap and found.heatmap is not None:
        heatmap.write_bytes(encode_png(found.heatmap))
    reason = "SCREENSHOT_UNREACHABLE" if given is None else "SCREENSHOT_SIZE_MISMATCH" if found.raw is None else None
    if as_json:
        names = ("raw", "baseline", "score", "passed", "changed_pixels", "compared_pixels", "flagged")
        click.echo(json.dumps({name: getattr(found, name) for name in names} | {"reason": reason}, indent=2))
    elif reason:
        click.echo(
            f"Score: 0 (failed): the candidate is {'not a readable image' if given is None else 'another size'}."
        )
    else:
        click.echo(f"Score: {found.score:.6f} ({'passed' if found.passed else 'failed'})")
        click.echo(f"Raw SSIM {found.raw:.6f}, against {found.baseline:.6f} for a flat image.")
        flag = " It passes with visible differences." if found.flagged else ""
        click.echo(f"{found.changed_pixels:,} of {found.compared_pixels:,} pixels changed.{flag}")
