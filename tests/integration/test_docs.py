"""The examples in the README and docs/ run, in the order of their page, beside copies of policies/
and fixtures/.

- `python` blocks share one namespace a page. One that starts with `# Needs` is only compiled.
- `console` blocks are run and their output compared. `...` stands for any text.
- `yaml` blocks pass lint, unless they belong to another tool. One that starts with `# NAME.yaml` is
  saved under that name instead, for a later block to use.
"""

import re
import shlex
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest
import yaml
from markdown_it import MarkdownIt
from support.paths import ROOT

from evalpolicy import Policy
from evalpolicy.policy.keys.columns import Columns
from evalpolicy.policy.rules import Rule

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OTHER_TOOLS = {"jobs", "steps", "stages", "repos"}

# What a page's examples take for granted.
GIVEN = {
    "parents.md": {
        "../org.yaml": "positive_class: malignant\nthreshold: 0.5\nrules: [recall >= 0.9]\n",
    },
    "review.md": {
        "old.yaml": "name: a\nversion: 1.0.0\nrules: [recall >= 0.99, precision >= 0.7]\n",
        "new.yaml": "name: a\nversion: 1.1.0\nrules: [recall >= 0.95, precision >= 0.8]\n",
    },
}


def parse(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    return [(token.info, token.content) for token in parse(page) if token.type == "fence"]


def execute(command, run):
    words = shlex.split(command, comments=True)
    target = words[-1] if words[-2:-1] == [">"] else None
    if words[0] == "evalpolicy" and "|" not in words:
        done = run(*words[1 : -2 if target else None])
        if target:
            assert done.code == 0, done.err
            Path(target).write_text(done.out, encoding="utf-8")
        return done.err + ("" if target else done.out)
    if not shutil.which(words[0]):
        pytest.skip(f"{words[0]} is not installed")
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr + done.stdout


def check_console(text, run):
    assert text.startswith("$ ")
    for step in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        printed = execute(command, run).strip()
        if not re.fullmatch(
            ".*".join(map(re.escape, shown.strip().split("..."))), printed, re.DOTALL
        ):
            assert printed == shown.strip(), command


def check_yaml(text, run):
    if named := re.match(r"# (\S+\.yaml)\n", text):
        Path(named[1]).write_text(text, encoding="utf-8")
        return
    part = yaml.safe_load(text)
    if part is None or OTHER_TOOLS & set(part):
        return
    if "waivers" in part and "rules" not in part:
        waived = {waiver["rule"]: list(waiver.get("group", [])) for waiver in part["waivers"]}
        rules = [
            {"id": name, "require": "recall >= 0.95"} | ({"per": per} if per else {})
            for name, per in waived.items()
        ]
        text += yaml.safe_dump({"rules": rules})
    if "positive_class" in part and "rules" not in part and "extends" not in part:
        text += "rules: [rows >= 1]\n"
    Path("example.yaml").write_text(text, encoding="utf-8")
    done = run("lint", "example.yaml")
    assert done.code == 0, text + done.err + done.out


def prepare(page, folder):
    for name in ("policies", "fixtures"):
        shutil.copytree(ROOT / name, folder / name)
    for name, text in GIVEN.get(page.name, {}).items():
        (folder / name).write_text(text)


# The recipes in ci.md need their services, which test_ci_recipes.py stands in for.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name != "ci.md"], ids=lambda page: page.name
)
def test_examples_run(page, run, tmp_path, monkeypatch):
    prepare(page, tmp_path / "clone")
    monkeypatch.chdir(tmp_path / "clone")
    namespace = {"__name__": "example"}
    for language, text in blocks(page):
        if language == "console":
            check_console(text, run)
        elif language == "yaml":
            check_yaml(text, run)
        elif language == "python":
            code = compile(text, page.name, "exec")
            if not text.startswith("# Needs"):
                exec(code, namespace)


def anchors(page):
    tokens = parse(page)
    titles = [
        tokens[index + 1].content
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    ]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    inline = [child for token in parse(page) for child in token.children or []]
    links = [
        link for child in inline if (link := child.attrs.get("href") or child.attrs.get("src"))
    ]
    broken = []
    for link in (link for link in links if "://" not in link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


OWN_WORDS = ["band", "baseline", "certified", "judged row", "outlook", "steer", "waiver"]
# These pages are for readers who know the product.
FOR_INSIDERS = {"architecture.md", "glossary.md", "speed.md"}


def prose(page):
    """Each run of text outside headings and code, and whether it is a link or in italics."""
    for before, token in pairwise(parse(page)):
        if before.type == "heading_open":
            continue
        depth = 0
        for child in token.children or []:
            if child.tag in ("a", "em"):
                depth += child.nesting
            elif child.type == "text":
                yield child.content.lower(), depth > 0


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES[1:] if page.name not in FOR_INSIDERS],
    ids=lambda page: page.name,
)
def test_a_word_of_our_own_is_linked_or_defined_at_first_use(page):
    """A page sets a word in italics where it defines it."""
    runs = list(prose(page))
    unexplained = [
        word
        for word in OWN_WORDS
        if not next((marked for text, marked in runs if re.search(rf"\b{word}", text)), True)
    ]
    assert unexplained == []


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read("README.md")] == []


def test_the_readme_s_policy_gives_the_output_below_it(run, write):
    (_, policy), (_, transcript), *_ = blocks(ROOT / "README.md")
    done = run("check", write("policy.yaml", policy), ROOT / "fixtures/breast-cancer.csv")
    assert (done.code, done.out) == (0, transcript.partition("\n")[2])


def test_the_table_of_metrics_is_current(run):
    assert read("docs/metrics.md").endswith("\n\n" + run("metrics", "--format", "markdown").out)


def test_the_reference_names_every_key():
    fields = [item for model in (Policy, Rule, Columns) for item in model.model_fields.items()]
    keys = [field.alias or name for name, field in fields]
    assert [key for key in keys if f"`{key}`" not in read("docs/policy.md")] == []


@pytest.mark.parametrize("command", ["check", "suite", "explain", "sweep", "init", "fingerprint"])
def test_the_commands_page_names_every_option(command, run):
    options = set(re.findall(r"--[a-z-]+", run(command, "--help").out))
    assert options - set(re.findall(r"--[a-z-]+", read("docs/commands.md"))) == set()
