"""Whether a page's text and controls can all be seen, and used by everyone."""

import os

from harness import ROOT

FAULTS = (ROOT / "tests/page/layout.js").read_text().partition("\n\n")[2].rstrip(";\n")
AXE = ROOT / ".tools/node/node_modules/axe-core/axe.min.js"
SHARED = ("--url", "https://pacman-x7k2.hle.world", "--pin", "482913")
WITH_KEYBOARD = (390, 330)
PHONES = [(320, 454), (320, 568), (390, 664), (768, 1024), (568, 270), (844, 330), (1024, 768)]
LARGE_TEXT_PHONES = [(390, 664), (844, 390)]
DESKTOPS = [(640, 480), (900, 600), (1280, 680), (1280, 800)]
TVS = [(960, 540), (1920, 1080)]
END_ENTRANCES = """for (const it of document.getAnimations())
  if (it.effect.getComputedTiming().endTime < Infinity) it.finish()"""


def resize(tab, width, height):
    tab.page.set_viewport_size({"width": width, "height": height})
    come_to_rest(tab), come_to_rest(tab)  # the layout follows, and then the maze


def set_text_size(tab, times):
    """As the browser's own setting does, which media queries in em follow too."""
    sizes = {"standard": 16 * times, "fixed": 13 * times}
    tab.devtools.send("Page.setFontSizes", {"fontSizes": sizes})
    tab.until(f"getComputedStyle(document.documentElement).fontSize === '{16 * times}px'")
    tab.js("dispatchEvent(new Event('focus'))")  # as on coming back from the settings


def come_to_rest(tab):
    tab.js("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    tab.js(END_ENTRANCES)


def screenshot(tab, name):
    """Only with SCREENSHOTS set to a folder."""
    if folder := os.environ.get("SCREENSHOTS"):
        tab.js(END_ENTRANCES)
        tab.page.screenshot(path=f"{folder}/{name}.png")


def layout_faults(tab, screen, sizes):
    for width, height in sizes:
        resize(tab, width, height)
        where = f"{screen}-{width}x{height}"
        screenshot(tab, where)
        yield from (f"{where}: {fault}" for fault in tab.js(FAULTS))


def axe_faults(tab, screen):
    if not tab.js("'axe' in window"):
        tab.js(AXE.read_text() + "; 0")
    for rule in tab.js("axe.run({ resultTypes: ['violations'] })")["violations"]:
        if rule["impact"] in ("serious", "critical"):
            yield f"{screen}: {rule['id']} at {[node['html'][:90] for node in rule['nodes'][:3]]}"
