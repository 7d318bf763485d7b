"""The HTML reports in Chromium. With SCREENSHOTS=DIR, it keeps a picture of each."""

import json
import os
import shutil
from pathlib import Path

import pytest
import zstandard
from playwright.sync_api import sync_playwright

import foreshock

MARKUP = "<img src=x onerror=alert(1)></svg></title><script>alert(1)</script>"
STAGES = 1500
VIEWS = {
    "light": ({"color_scheme": "light"}, 1000),
    "dark": ({"color_scheme": "dark"}, 1000),
    "phone": ({"color_scheme": "light"}, 360),
    "print": ({"color_scheme": "dark", "media": "print"}, 720),
}
# WCAG's contrast between each piece of text and the nearest background behind it.
LEAST_CONTRAST = """() => {
  const parts = colour => colour.match(/[\\d.]+/g).map(part => part * (colour.startsWith('color(') ? 255 : 1));
  const light = colour => parts(colour).slice(0, 3)
    .map(part => part / 255).map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
  const behind = node => {
    const colour = getComputedStyle(node).backgroundColor;
    return parts(colour)[3] === 0 ? behind(node.parentElement) : colour;
  };
  const texts = [...document.querySelectorAll('main *')].filter(node => node.firstChild?.nodeType === Node.TEXT_NODE);
  return texts.filter(node => node.tagName !== 'title').reduce((least, node) => {
    const ratio = light(getComputedStyle(node)[node instanceof SVGElement ? 'fill' : 'color']) / light(behind(node));
    return Math.min(least, Math.max(ratio, 1 / ratio));
  }, Infinity);
}"""


def log_text(path):
    return zstandard.decompress(path.read_bytes()).decode()


def repeated(text, times):
    """A log whose queries run again and again, each time under new ids."""
    events = [json.loads(line) for line in text.splitlines()]
    first = next(index for index, event in enumerate(events) if event["Event"].endswith(("JobStart", "ExecutionStart")))
    work, end = events[first:-1], events[-1]
    length = end["Timestamp"] - next(event["Timestamp"] for event in events if "App Name" in event)
    ids = {"Stage ID", "Stage IDs", "Parent IDs", "RDD ID", "Job ID", "Task ID", "ID", "accumulatorId", "Shuffle ID"}
    ids |= {"executionId", "rootExecutionId", "spark.sql.execution.id", "spark.sql.execution.root.id"}

    def moved(value, turn, key=""):
        if isinstance(value, dict):
            return {name: moved(item, turn, name) for name, item in value.items()}
        if key == "accumUpdates":
            return [[moved(number, turn, "ID"), amount] for number, amount in value]
        if isinstance(value, list):
            return [moved(item, turn, key) for item in value]
        if key in ids:
            return type(value)(int(value) + turn * 10_000)
        return value + turn * length if isinstance(value, int) and value > 10**12 else value

    events[first:] = [*(moved(event, turn) for turn in range(times) for event in work), moved(end, times - 1)]
    return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)


pytestmark = pytest.mark.filterwarnings("ignore:.*mostly idle")


@pytest.fixture(scope="module")
def reports(dwell, corpus, stored_forecast, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    dev, prod, conf = dwell / "dev.zstd", dwell / "prod.zstd", dwell / "prod.conf"

    def markup():
        text = log_text(dev).replace('"App Name":"dwell"', f'"App Name":"{MARKUP}"').replace("/clicks", "/<b>clicks")
        (folder / "markup.log").write_text(text)
        return foreshock.forecast(folder / "markup.log", rows="500M")

    def many_stages():
        each = foreshock.inspect(dev).data["totals"]["stages"]
        (folder / "long.log").write_text(repeated(log_text(dev), -(-STAGES // each)))
        forecast = foreshock.forecast(folder / "long.log", rows="50M")
        assert len(forecast.data["stages"]) >= STAGES and len(forecast.text.splitlines()) < 100
        return forecast

    def shape():
        for name, hot in ("dev", 0), ("prod", 3000):
            keys = [MARKUP] * hot + [f"key-{number}" for number in range(9000)]
            (folder / name).mkdir()
            (folder / name / "visits.csv").write_text("id,<i>key\n" + "".join(f"1,{key}\n" for key in keys))
            foreshock.profile(folder / name / "visits.csv", output=folder / f"{name}.json", values=True)
        return foreshock.shape(folder / "dev.json", folder / "prod.json")

    return {
        "inspect": foreshock.inspect(corpus / "runs/enrich-lopsided.prod.zstd"),
        "forecast": foreshock.forecast(corpus / "runs/enrich.dev-4.1.4.shop-1m.zstd", scale=2000, prod_conf=conf),
        "verify": foreshock.verify(stored_forecast, prod),
        "compare": foreshock.compare(dev, prod),
        "tune": foreshock.tune(dev, rows="500M", prod_conf=conf),
        "shape": shape(),
        "markup": markup(),
        "many-stages": many_stages(),
    }


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    context = browser.new_context(offline=True)
    yield context.new_page()
    context.close()


@pytest.mark.parametrize("name", ["inspect", "forecast", "verify", "compare", "tune", "shape", "markup", "many-stages"])
def test_a_page_is_self_contained_and_legible(page, reports, name):
    events = []
    for kind in "request", "dialog", "console", "pageerror":
        page.on(kind, lambda event: events.append(event))
    page.set_content(reports[name].html)
    assert page.locator("main > h1 + .verdict").count() == 1
    assert page.locator("figure svg").count() > 0
    assert page.locator("script, img, iframe, a:not([href^='#']), main i").count() == 0
    backgrounds = {}
    for view, (media, width) in VIEWS.items():
        page.emulate_media(**media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
        assert page.evaluate("document.documentElement.scrollHeight") < 12_000, view
        assert page.evaluate(LEAST_CONTRAST) >= 4.5, view
        backgrounds[view] = page.evaluate("getComputedStyle(document.body).backgroundColor")
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{view}.png"), full_page=True)
    assert backgrounds["print"] == backgrounds["light"] != backgrounds["dark"]
    assert not events


def test_the_plan_leads_and_its_findings_link_to_it(page, corpus):
    daily = corpus.parents[2] / "crates/foreshock/tests/recordings/daily"
    page.set_viewport_size({"width": 1200, "height": 800})
    page.set_content(foreshock.inspect(daily / "day.prod.zstd", profile=daily / "prod.json").html)
    assert page.locator(".verdict + figure .tree").count() == 1
    page.locator(".finding a").first.click()
    assert "Window by account_id" in page.inner_text(".tree li:has(:target)")
    assert "account_id = null: 12% of the rows" in page.inner_text(".tree li:has(:target)")
    page.set_content(foreshock.inspect(daily / "busy.prod.zstd").html)
    assert page.evaluate("[...document.querySelectorAll('.scroll')].every(box => box.scrollWidth <= box.clientWidth)")


def test_markup_in_names_and_values_is_shown_as_text(page, reports):
    page.set_content(reports["markup"].html)
    assert page.title() == page.inner_text("h1") == f"Forecast of {MARKUP}"
    assert "<b>clicks" in page.inner_text("main")
    page.set_content(reports["shape"].html)
    assert MARKUP[:20] in page.inner_text("main")


def test_a_notebook_shows_the_page_in_a_frame(page, reports):
    page.set_content(reports["markup"]._repr_html_())
    assert page.frame_locator("iframe").locator("h1").inner_text() == f"Forecast of {MARKUP}"
