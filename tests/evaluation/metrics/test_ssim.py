import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image

from evaluation.metrics import PreparedReference, visual_score
from tests.support.plain_ssim import place, plain_score
from webbench_site.cli import main


def ssim(*arguments, exit_code=0):
    done = CliRunner().invoke(main, ["ssim", *map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == exit_code, done.output
    return done.stderr if exit_code else json.loads(done.stdout)


def test_the_thirteen_pairs_match_and_what_the_score_misses_is_flagged(shared_data, tmp_path):
    folder, flagged = shared_data / "websitebench" / "ssim", []
    vectors = [vector for path in sorted(folder.glob("vectors*.json")) for vector in json.loads(path.read_text())]
    for vector in vectors:
        (regions := tmp_path / "regions.json").write_text(json.dumps(vector.get("regions", [])))
        found = ssim(folder / vector["reference"], folder / vector["candidate"], "--regions", regions)
        expected = {name: vector[name] for name in ("raw", "baseline", "score")} | {"passed": vector["score"] >= 0.99}
        assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)
        flagged += [vector["candidate"]] * found["flagged"]
    assert (len(vectors), flagged) == (13, ["one_digit.png", "extra_on_background.png"])


@st.composite
def rects(draw, left, top, right, bottom):
    x, y = draw(st.integers(left, right - 1)), draw(st.integers(top, bottom - 1))
    return {
        "x": x,
        "y": y,
        "width": right - x - draw(st.integers(0, right - x - 1)),
        "height": bottom - y - draw(st.integers(0, bottom - y - 1)),
    }


@st.composite
def comparisons(draw):
    """Flat ground with patches of noise, so that both skipped and computed areas occur."""
    width, height = draw(st.integers(2, 60)), draw(st.integers(1, 70))
    random, anywhere = np.random.default_rng(draw(st.integers(0, 999))), rects(0, 0, width, height)

    def paint(image):
        for rect in draw(st.lists(anywhere, max_size=3)):
            patch = image[place(rect)]
            patch[:] = random.choice(draw(st.sampled_from([[0, 255], [200, 201], range(256)])), patch.shape)
        return image

    reference = paint(np.full((height, width, 3), random.integers(0, 256, 3), np.uint8))
    split = draw(st.integers(1, width))
    sides = [(0, 0, split, height), *([(split, 0, width, height)] if split < width else [])]
    regions = [{"rect": draw(rects(*side)), "masks": draw(st.lists(anywhere, max_size=2))} for side in sides]
    return reference, paint(reference.copy()), paint(reference.copy()), regions


@settings(max_examples=300)
@given(comparisons())
def test_it_agrees_with_scikit_image(comparison):
    reference, *candidates, regions = comparison
    try:
        prepared = PreparedReference(reference, regions)
    except ValueError as error:
        assume("masked whole" not in str(error))
        raise
    for candidate in candidates:
        found, (*expected, heatmap) = (
            prepared.score(candidate, heatmap=True),
            plain_score(reference, candidate, regions),
        )
        assert [found.raw, found.baseline, found.score] == pytest.approx(expected, abs=1e-7)
        assert ((found.heatmap <= heatmap + 1e-6) & (heatmap < found.heatmap + (1 + 1e-6))).all()


def rect(x, width, **rest):
    return {"rect": {"x": x, "y": 0, "width": width, "height": 9}, **rest}


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        ([rect(0, 5), rect(4, 5)], "overlap"),
        ([rect(5, 5)], "leaves the image"),
        ([rect(0, 5, masks=[rect(0, 9)["rect"]])], "masked whole"),
        ([rect(-1, 5)], "greater than"),
    ],
)
def test_bad_regions_are_refused(regions, message):
    with pytest.raises(ValueError, match=message):
        visual_score(*[np.zeros((9, 9, 3), np.uint8)] * 2, regions)


def test_the_command_draws_a_heatmap_and_names_what_is_no_image(tmp_path):
    image = Image.new("RGBA", (30, 20), (255, 255, 255, 0))
    image.save(reference := tmp_path / "a.png")
    image.paste((0, 0, 0, 0), (0, 0, 4, 4))
    image.convert("RGB").convert("P").save(candidate := tmp_path / "b.png")
    assert ssim(reference, candidate, "--heatmap", tmp_path / "heat.png")["changed_pixels"] == 16
    assert Image.open(tmp_path / "heat.png").getbbox() == (0, 0, 7, 7)
    candidate.write_bytes(candidate.read_bytes()[:60])
    assert ssim(reference, candidate) | {"score": 0, "reason": "SCREENSHOT_UNREACHABLE"} == ssim(reference, candidate)
    assert "b.png: is not a readable image" in ssim(candidate, reference, exit_code=1)
