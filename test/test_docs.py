import json
import re

import yaml

from support.media import ROOT
from surg_assist.settings import NAMES

REFERENCE = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))


def test_the_reference_shows_the_planner_that_is_tested():
    assert (ROOT / "examples/planner.py").read_text().partition('"""\n\n')[2] in REFERENCE


def test_the_reference_names_every_parameter_and_field():
    definitions = "".join(path.read_text() for path in (ROOT / "msg").glob("*.msg"))
    fields = re.findall(r"^[^#\s]+ (\w+)", definitions, re.MULTILINE)
    assert [name for name in [*NAMES, *fields] if f"`{name}`" not in REFERENCE] == []


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text().lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("models/*/README.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text()):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_viewers_show_only_topics_that_exist():
    layout = json.loads((ROOT / "config/foxglove.json").read_text())
    assert set(re.findall(r"\w+!\w+", json.dumps(layout["layout"]))) == set(layout["configById"])
    rviz = yaml.safe_load((ROOT / "config/assist.rviz").read_text())
    topics = set(re.findall(r'"/(\w+)', json.dumps([layout, rviz]))) - {"diagnostics"}
    assert len(topics) == 9
    assert [topic for topic in topics if f"`{topic}`" not in REFERENCE] == []
