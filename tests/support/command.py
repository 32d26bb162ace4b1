"""Small inputs for the command, and what its report files must say after an error."""

import json
import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.paths import ROOT

COMMAND = [sys.executable, "-m", "evalpolicy"]
CANCER = [ROOT / "policies/cancer-screening.yaml", ROOT / "fixtures/breast-cancer.csv"]
REPORTS = ["r.json", "r.md", "r.xml", "r.html"]
REPORTING = [word for name in REPORTS for word in ("--report", name)]
DATA = "label,score\nyes,0.9\nyes,0.8\nyes,0.4\nno,0.6\nno,0.2\nno,0.1\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, pipes and terminals")


def policy(*rules, threshold=0.5):
    return json.dumps(
        {"positive_class": "yes", "threshold": threshold, "rules": rules}, ensure_ascii=False
    )


def counted_rows(*rows):
    return "site,label,score\n" + "".join(
        f"{site},{label},{score}\n" * n for site, label, score, n in rows
    )


def assert_reports_say_error():
    assert json.loads(Path("r.json").read_text())["verdict"] == "error"
    assert Path("r.md").read_text().startswith("### ERROR")
    assert ElementTree.parse("r.xml").find(".//error") is not None
    page = Path("r.html").read_text(encoding="utf-8")
    assert "there is no verdict" in page
    assert "yesterday" not in page
    assert not list(Path().glob(".evalpolicy-*"))


def raising(error):
    def function(*_, **__):
        raise error

    return function
