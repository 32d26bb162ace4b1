"""The HTML report's charts, group tables and slider, as a browser shows them."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from support.paths import ROOT

import evalpolicy
from evalpolicy.report import html

PHONE = {"width": 390, "height": 800}
CHART_TEXTS = "svg .role-mark text"
CELLS = """rows => rows.map(
    row => [...row.children].map(cell => cell.innerText.split(/\\s+/).join(" ").trim()))"""
BOXES = "marks => marks.map(mark => mark.getBoundingClientRect().toJSON())"


@pytest.fixture
def show(visit, tmp_path):
    def page_of(policy, data, **options):
        result = evalpolicy.check({"positive_class": 1, "threshold": 0.5} | policy, data)
        path = tmp_path / "report.html"
        path.write_text(html.render(result, result.curves()), encoding="utf-8")
        return visit(path, **options)

    return page_of


def sites(**counts):
    """For each site, so many positives caught of so many, and one negative that is cleared."""
    rows = []
    for site, (caught, positives) in counts.items():
        rows += [(1, 0.9 if row < caught else 0.3, site) for row in range(positives)]
        rows.append((0, 0.1, site))
    return pd.DataFrame(rows, columns=["label", "score", "site"])


def per_site(requirement, **options):
    return {"rules": [{"require": requirement, "per": "site"} | options]}


def words(page, selector):
    return " ".join(page.inner_text(selector).split())


def cells(page, selector="#groups"):
    return page.locator(f"{selector} tbody tr").evaluate_all(CELLS)


def statuses(page):
    return {row[0]: row[-1] for row in cells(page) if len(row) > 1}


def boxes(page, selector):
    return page.locator(selector).evaluate_all(BOXES)


def middle(box):
    return box["x"] + box["width"] / 2


def test_long_names_stay_apart_and_inside_their_charts(show):
    start = "Centre Hospitalier Universitaire de la Région " * 3
    end = " service de radiologie et d'imagerie médicale" * 3
    names = [start + "Nord" + end, start + "Sud" + end, start + end + " A", start + end + " B"]
    policy = per_site("recall >= 0.5")
    policy["rules"].append({"show": "brier", "per": "site"})
    page = show(policy, sites(**dict.fromkeys(names, (1, 2))), viewport=PHONE)
    for chart in ("#groups-1", "#observed"):
        labels = page.locator(f"{chart} {CHART_TEXTS}").all_text_contents()
        assert len(set(labels)) == len({row[0] for row in cells(page, chart)}) == 4
        for telling in ("Nord", "Sud", " A", " B"):
            assert sum(telling in label for label in labels) == 1
        (image,) = boxes(page, f"{chart} svg")
        assert image["height"] > 100
        for label in boxes(page, f"{chart} {CHART_TEXTS}"):
            assert image["left"] <= label["left"] < label["right"] <= image["right"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_small_limit_on_p_values_stands_clear_of_the_values_on_both_sides(show):
    # Of 100 rows scored 0.1, so many are positive: p is about 0.55, 0.01 and 2e-7.
    positives = {"a": 10, "b": 18, "c": 28}
    rows = [(int(row < n), 0.1, site) for site, n in positives.items() for row in range(100)]
    data = pd.DataFrame(rows, columns=["label", "score", "site"])
    page = show(per_site("binomial_p >= 0.001"), data)
    lowest, next_lowest, _ = sorted(map(middle, boxes(page, "#groups svg .mark-symbol path")))
    limit = middle(boxes(page, "#groups svg .mark-rule line[stroke='#16202a']")[0])
    assert lowest + 20 < limit < next_lowest - 20
    assert "binomial_p (log scale)" in page.locator("#groups svg text").all_text_contents()


def test_a_cost_that_differs_from_the_lowest_only_by_rounding_is_no_breach(show):
    misses = [("a", 0.3), ("b", 0.1), ("b", 0.2), ("c", 5.0)]
    rows = [(1, 0.1, site, amount) for site, amount in misses]
    rows += [(label, label, site, 1.0) for site in "abc" for label in (0, 1)]
    data = pd.DataFrame(rows, columns=["label", "score", "site", "amount"])
    costs = {"costs": {"false_negative": {"column": "amount"}, "false_positive": 1}}
    marks = statuses(show(per_site("gap(cost) <= 0") | costs, data))
    assert [name for name, status in marks.items() if status.startswith("breach")] == ["c"]


def test_of_300_groups_none_that_breaches_or_is_skipped_goes_unsaid(show):
    counts = {f"low{number}": (1 + number % 7, 10) for number in range(154)}
    counts |= {f"high{number}": (8 + number % 3, 10) for number in range(126)}
    counts |= {f"tiny{number}": (1, 2) for number in range(20)}
    page = show(per_site("ratio(recall) >= 0.8", skip_groups_under=5), sites(**counts))
    expected = {"low": "breach", "high": "shown", "tiny": "skipped"}
    expected = {name: expected[name.rstrip("0123456789")] for name in counts}
    assert {name: status.split()[0] for name, status in statuses(page).items()} == expected

    texts = page.locator(f"#groups {CHART_TEXTS}").all_text_contents()
    accounted = Counter(expected[text] for text in texts if text in expected)
    assert set(accounted) == {"breach", "shown", "skipped"}
    breaks = [text for text in texts if "left out" in text]
    for count, status in re.findall(r"(\d+) (breach|shown|skipped)", " ".join(breaks)):
        accounted[status] += int(count)
    assert accounted == Counter(expected.values())
    bars = boxes(page, "#groups svg .mark-rect path")
    assert len(bars) == len(breaks)
    assert all(bar["width"] > 300 and bar["height"] > 10 for bar in bars)


def test_a_table_that_cannot_list_every_breach_counts_the_rest(show):
    counts = {f"low{number}": (1, 2) for number in range(1100)} | {"top": (2, 2), "tiny": (1, 1)}
    page = show(per_site("ratio(recall) >= 0.8", skip_groups=["tiny"]), sites(**counts))
    assert ["102 left out: 102 breach"] in cells(page)
    assert "the 102 left out (102 breach)" in words(page, "#groups")
    listed = statuses(page)
    assert (listed["top"], listed["tiny"]) == ("shown highest", "skipped")


@pytest.mark.parametrize(
    ("requirement", "breaching"),
    [
        ("ratio(recall) >= 0.8", "ab"),
        ("gap(recall) <= 0.2", "ab"),
        ("gap(recall) < 0.2", "abc"),
        ("gap(fnr) <= 0.3", "a"),
        ("z(recall) <= 2", "ad"),
        ("gap(recall) <= 0.5", ""),
    ],
)
def test_the_groups_that_breach_are_marked_and_shown_is_explained(show, requirement, breaching):
    page = show(per_site(requirement), sites(a=(5, 10), b=(7, 10), c=(8, 10), d=(10, 10)))
    marked = [name for name, status in statuses(page).items() if status.startswith("breach")]
    assert sorted(marked) == list(breaching)
    assert page.locator("#groups svg .mark-symbol [fill='#d55e00']").count() == len(breaching)
    meanings = words(page, ".meanings")
    assert "a group does not pass or fail by itself" in meanings
    assert ("Breach:" in meanings) == bool(breaching)


def test_groups_against_a_named_one_have_their_own_ratio_and_status(show):
    policy = per_site("ratio(recall) >= 0.8", against="b", skip_groups=["d"])
    page = show(policy, sites(a=(4, 10), b=(8, 10), c=(10, 10), d=(1, 10)))
    assert [[row[0], *row[3:]] for row in cells(page)] == [
        ["a", "0.4", "0.5", "fail"],
        ["c", "1", "1.25", "pass"],
        ["b", "0.8", "1", "shown named"],
        ["d", "0.1", "0.125", "skipped"],
    ]
    markers = sorted(boxes(page, "#groups svg .mark-symbol path"), key=lambda box: box["y"])
    a, c, b, _ = map(middle, markers)
    assert (b - a) / (c - a) == pytest.approx((1 - 0.5) / (1.25 - 0.5), abs=0.01)
    limit = middle(boxes(page, "#groups svg .mark-rule [stroke='#16202a']")[0])
    assert (limit - a) / (c - a) == pytest.approx((0.8 - 0.5) / (1.25 - 0.5), abs=0.01)
    assert words(page, "#explore .unmet") == "for a"


def test_the_named_group_is_never_left_out(show):
    counts = {f"low{number}": (1, 2) for number in range(40)} | {"top": (2, 2)}
    page = show(per_site("gap(recall) <= 0.1", against="top"), sites(**counts))
    assert "top" in page.locator(f"#groups {CHART_TEXTS}").all_text_contents()


def test_charts_tables_and_the_slider_call_a_metric_what_the_policy_does(show):
    page = show(per_site("sensitivity >= 0.5"), sites(a=(1, 2), b=(2, 2)))
    for part in ("#groups svg", "#groups thead", "#chart-rates", "#chart-roc", "#explore dl"):
        text = page.text_content(part).lower()
        assert "sensitivity" in text
        assert "recall" not in text


def test_the_histogram_spreads_the_scores_of_a_rare_class(show):
    random = np.random.default_rng(0)
    label = (np.arange(60_000) < 60).astype(int)
    score = 1 / (1 + np.exp(-random.normal(-9 + 3 * label)))
    score[0] = 1
    page = show({"rules": ["auc >= 0.5"]}, {"label": label, "score": score})
    for colour in ("#0072b2", "#e69f00"):
        heights = [bar["height"] for bar in boxes(page, f"#chart-scores [fill='{colour}']")]
        assert len(heights) >= 10
        assert max(heights) < sum(heights) / 4
    assert "log-odds" in page.text_content("#chart-scores svg")


def test_no_bar_lies_beyond_probability_1(show):
    data = {"label": [0, 0, 1, 1], "score": [0, 0.4, 0.99, 1]}
    page = show({"rules": ["recall >= 1"]}, data)
    ticks = page.locator("#chart-scores .role-axis-label").first.locator("text")
    assert ticks.last.text_content() == "1.0"
    end_of_axis = max(box["right"] for box in boxes(page, "#chart-scores .role-axis-domain line"))
    rightmost = max(bar["right"] for bar in boxes(page, "#chart-scores .mark-rect path"))
    assert rightmost == pytest.approx(end_of_axis, abs=2)


def test_the_shade_leaves_out_one_failing_score_among_thousands(show):
    # The sites take turns down the scores, but for one place where a gets two rows ahead.
    site = ["a", "b"] * 1500
    site[1201:1203] = ["a", "b"]
    data = {"score": np.arange(3000, 0, -1), "site": site}
    page = show(per_site("gap(flag_rate) <= 0.001") | {"threshold": 1799}, data)
    assert page.inner_text("#verdict") == "FAIL"
    # At 1 every row gets the same answer.
    said = "The rules hold from 2 to 1798, from 1800 to 3000."
    assert said in words(page, "#chart-flag_rate figcaption")
    assert page.locator("#chart-flag_rate .mark-rect path").count() == 2
    low, high = sorted(boxes(page, ".track .holding"), key=middle)[:2]
    assert low["right"] < middle(*boxes(page, ".track .judged")) < high["left"]


def test_an_interval_against_a_baseline_ends_at_1(show):
    data = sites(a=(20, 20), b=(19, 20)).assign(id=range(42))
    data["old"] = data["score"].where(data["id"] != 0, 0.3)
    policy = per_site("recall >= baseline - 0.3", confidence="95% two-sided")
    page = show(policy | {"columns": {"baseline_score": "old", "id": "id"}}, data)
    intervals = [row[4].split(" to ") for row in cells(page)]
    assert [(0 < float(low) < 1, high) for low, high in intervals] == [(True, "1")] * 2
    assert not re.search(r"\b1\.\d", words(page, "#rules"))


def test_the_slider_marks_where_the_rules_hold_and_names_the_failing_group(show):
    data = pd.DataFrame(
        {
            "label": [0, 0, 0, 1, 1, 1, 1, 1],
            "score": [1, 2, 3, 4, 5, 6, 7, 8],
            "site": ["Lyon", "Oslo", "Oslo", "Lyon", "Lyon", "Oslo", "Oslo", "Oslo"],
        }
    )
    policy = per_site("recall >= 0.9") | {"threshold": 7}
    policy["rules"].append("fp <= 1")
    page = show(policy, data)
    unmet = page.locator("#explore .unmet").first
    assert unmet.inner_text() == "for Lyon and 1 more"
    (track,) = boxes(page, ".track")
    (holding,) = boxes(page, ".track .holding")
    last = int(page.get_attribute("#slider", "max"))

    def place_of_thumb():
        return track["left"] + track["width"] * int(page.input_value("#slider")) / last

    assert middle(*boxes(page, ".track .judged")) == pytest.approx(place_of_thumb(), abs=1)
    marked = []
    for stop in range(last + 1):
        page.fill("#slider", str(stop))
        is_marked = holding["left"] - 1 <= place_of_thumb() <= holding["right"] + 1
        assert is_marked == (page.inner_text("#holds") == "the rules hold")
        if is_marked:
            marked.append(page.inner_text("[data-text=threshold]"))
    assert marked == ["score ≥ 3", "score ≥ 4"]

    page.click("#advised")
    assert middle(*boxes(page, ".track .advised")) == pytest.approx(place_of_thumb(), abs=1)
    assert page.inner_text("[data-text=threshold]").split()[-1] in words(page, ".advice")
    assert (page.inner_text("#holds"), unmet.inner_text()) == ("the rules hold", "")


@pytest.mark.parametrize(
    ("threshold", "slider"), [(0.5, "#slider"), ({"band": [0.2, 0.5]}, "#low")]
)
def test_reset_keeps_the_keyboards_focus(show, threshold, slider):
    policy = {
        "threshold": threshold,
        "rules": ["undecided_rate <= 0.5" if slider == "#low" else "fp <= 1"],
    }
    page = show(policy, sites(a=(3, 4)))
    judged = page.input_value(slider)
    page.press(slider, "Home")
    assert page.input_value(slider) != judged
    page.press("#reset", "Enter")
    assert page.input_value(slider) == judged
    assert page.evaluate("document.activeElement.id") == "reset"
    assert page.evaluate("document.activeElement.disabled") is False


def test_observed_against_predicted_by_grade(show):
    loans = pd.read_csv(ROOT / "fixtures/credit-scorecard.csv")
    policy = {
        "columns": {"label": "outcome", "score": "pd"},
        "positive_class": "default",
        "threshold": 0.1,
        "rules": ["auc >= 0.6", {"show": "brier", "per": "grade"}],
    }
    page = show(policy, loans)
    grades = loans.assign(observed=loans["outcome"] == "default").groupby("grade")
    expected = grades.agg(rows=("pd", "size"), pd=("pd", "mean"), observed=("observed", "mean"))
    listed = cells(page, "#observed")
    assert [row[0] for row in listed] == list(expected.index)
    figures = [[float(cell.replace(",", "")) for cell in row[1:]] for row in listed]
    np.testing.assert_allclose(figures, expected, rtol=1e-3)
    assert page.locator(f"#observed {CHART_TEXTS}").all_text_contents() == list(expected.index)
    rings = map(middle, boxes(page, "#observed .mark-symbol [fill=white]"))
    dots = map(middle, boxes(page, "#observed .mark-symbol [fill='#0072b2']"))
    is_right = [dot > ring for ring, dot in zip(rings, dots, strict=True)]
    assert is_right == list(expected["observed"] > expected["pd"])
