"""Makes the practice suite's visual tasks again, from the shop's screenshots and DOM.

Usage: python scripts/make_visual_tasks.py
"""

import asyncio
import io
import json
import random
import shutil
from typing import Any

from PIL import Image, ImageDraw, ImageFont
from playwright.async_api import Page

from evaluation.browser.hosts import BrowserHost, BrowserSettings
from evaluation.network.wsgi import serve_app
from evaluation.practice.shop.app import create_app
from evaluation.practice.suites.catalogue import VISUAL_TASKS

Row = dict[str, Any]

_SIZE = (1280, 720)
# For each page: a question with its answer's element, a text to read, a link to follow, and an errand with its element.
_PAGES = {
    "/": (
        "Which category is offered first?",
        ".hero .button",
        ".hero p",
        "nav a[href='/delivery']",
        "See the chairs",
        ".hero a:text('Seating')",
    ),
    "/products/ridge-desk": (
        "What is the desk made of?",
        "td",
        ".price",
        "a[href='/size-guide']",
        "Buy this desk",
        "main button",
    ),
    "/delivery": (
        "Which zone is listed first?",
        "main table tr:has(td) th",
        "footer",
        "nav a[href='/offers']",
        "Ask the shop a question",
        "nav a[href='/contact']",
    ),
}
_DESTINATIONS = ("/shop", "/journal", "/delivery", "/offers", "/downloads", "/contact", "/size-guide", "/cart")


async def _read(page: Page, selector: str) -> tuple[str, list[float]]:
    element = page.locator(selector).first
    box = await element.bounding_box()
    assert box
    edges = box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]
    return (await element.inner_text()).strip(), [round(edge / _SIZE[n % 2], 4) for n, edge in enumerate(edges)]


def _save(screenshot: bytes, name: str, boxes: list[list[float]]) -> str:
    image = Image.open(io.BytesIO(screenshot)).convert("RGB")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(15)
    for letter, box in zip("ABCDEFGH", boxes, strict=False):
        left, top, right, bottom = (edge * _SIZE[n % 2] for n, edge in enumerate(box))
        draw.rectangle((left - 2, top - 2, right + 2, bottom + 2), outline="red", width=2)
        if len(boxes) > 1:
            draw.rectangle((left - 2, top - 18, left + 13, top - 2), "red")
            draw.text((left + 1, top - 19), letter, "white", font)
    image.quantize(128, Image.Quantize.FASTOCTREE).save(VISUAL_TASKS / "images" / f"{name}.png", optimize=True)
    return f"images/{name}.png"


async def _ask_of_page(page: Page, number: int, plan: tuple[str, ...], titles: dict[str, str]) -> list[Row]:
    question, answer, passage, link, errand, control = plan
    screenshot, chance = await page.screenshot(), random.Random(number)
    links = [await _read(page, f"nav a >> nth={place}") for place in range(7)] + [
        await _read(page, "a[href='/account']")
    ]
    heading, text, followed, target = [await _read(page, each) for each in ("h1", passage, link, control)]
    controls = [target, *[each for each in links if each != target][:7]]
    pages, destination = list(titles.values()), titles[str(await page.locator(link).first.get_attribute("href"))]
    for listed in (links, controls, pages):
        chance.shuffle(listed)
    sought = chance.randrange(len(links))
    rows: dict[str, Row] = {
        "web_caption": {"answer": await page.locator("meta[name=description]").get_attribute("content")},
        "webqa": {"question": question, "answer": [(await _read(page, answer))[0]]},
        "heading_ocr": {"bbox": heading[1], "answer": heading[0]},
        "element_ocr": {"bbox": text[1], "answer": text[0]},
        "element_ground": {"elem_desc": links[sought][0], "options": [box for _, box in links], "answer": sought},
        "action_prediction": {"bbox": followed[1], "options": pages, "answer": pages.index(destination)},
        "action_ground": {
            "instruction": errand,
            "options": [box for _, box in controls],
            "answer": controls.index(target),
        },
    }
    for name, row in rows.items():
        boxes = (
            row["options"]
            if name.endswith("ground")
            else [row["bbox"]]
            if name in ("element_ocr", "action_prediction")
            else []
        )
        image_path = _save(screenshot, f"{name}_{number}" if boxes else f"page_{number}", boxes)
        rows[name] = {
            "id": f"{name}_{number}",
            "task_type": name,
            "website": "Larch & Linen",
            "image_path": image_path,
            **row,
        }
    return list(rows.values())


async def main() -> None:
    shutil.rmtree(VISUAL_TASKS, ignore_errors=True)
    (VISUAL_TASKS / "images").mkdir(parents=True)
    host, titles, by_page = BrowserHost(BrowserSettings(width=_SIZE[0], height=_SIZE[1])), {}, []
    with serve_app(create_app()) as address:
        async with host.open() as place:
            page = await place.context.new_page()
            for path in _DESTINATIONS:
                await page.goto(address + path)
                titles[path] = await page.title()
            for number, (path, plan) in enumerate(_PAGES.items(), start=1):
                await page.goto(address + path, wait_until="networkidle")
                by_page.append(await _ask_of_page(page, number, plan, titles))
    await host.close()
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for rows in zip(*by_page, strict=True) for row in rows)
    (VISUAL_TASKS / "tasks.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    asyncio.run(main())
