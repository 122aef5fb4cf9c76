import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import mistwood
from mistwood.estimators.registry import KINDS, estimator_class

SCRIPT = "<script>console.error(1)</script>"
ROWS_NOTICE = "shows individual rows"


def noise():
    random = np.random.default_rng(0)
    return pl.DataFrame(random.normal(size=(120, 3)).round(2)), random.choice(["a", "b"], 120)


def forest(**settings):
    return mistwood.FuzzyForestClassifier(n_estimators=12, random_state=0, **settings)


def awkward_report():
    """50 columns and 26 classes, with long, Chinese and marked-up names."""
    random = np.random.default_rng(0)
    names = [SCRIPT, "铅含量（微克每升）", "very_long_name_" * 8, *(f"$c_{n}^$" for n in range(47))]
    classes = [SCRIPT, "合格", "long_label_" * 8, *"abcdefghijklmnopqrstuvw"]
    codes, values = np.arange(156) % 26, random.normal(size=(156, 50))
    values[:, :3] += codes[:, None]
    X, y = pl.DataFrame(values.round(2), schema=names), np.array(classes)[codes]
    return mistwood.report(forest().fit(X, y), X, y)


@pytest.mark.parametrize("kind", KINDS)
def test_labels_that_are_noise_score_near_chance(kind):
    X, y = noise()
    model = estimator_class(kind)()
    if hasattr(model, "n_estimators"):
        model.set_params(n_estimators=12, random_state=0)
    page = mistwood.report(model.fit(X, y), X, y)
    assert page.scorecard.accuracy < 0.65
    assert "it was not scored on them" in page.html


def test_rows_declared_new_score_the_model_as_it_is():
    X, y = noise()
    model = forest().fit(X[:80], y[:80])
    y[-1] = "c"
    page = mistwood.report(model, X[80:], y[80:], new_rows=True)
    assert page.scorecard.accuracy == pytest.approx(model.score(X[80:], y[80:]))
    assert page.html.index(ROWS_NOTICE) < page.html.index("<h2>")


def test_without_doubts_no_row_is_shown():
    X, y = noise()
    rows = X.rows()
    page = mistwood.report(forest().fit(rows, y), rows, y, doubts=0)
    assert ROWS_NOTICE not in page.html
    assert "Doubtful rows" not in page.html


def test_without_data_only_an_honest_stored_score_is_shown():
    X, y = noise()
    model = forest(oob_score=True).fit(X, y)
    assert f"<dd>{model.oob_score_:.3f}</dd>" in mistwood.report(model).html
    grouped = forest(oob_score=True, columns={"column_0": "group"})
    assert f"<dd>{grouped.fit(X, y).oob_score_:.3f}</dd>" in mistwood.report(grouped).html
    with pytest.warns(mistwood.InputNotice, match="cannot be held out"):
        grouped.fit(X.with_columns(column_0=1), y)
    assert "no estimate of quality" in mistwood.report(grouped).html


def test_the_page_in_a_browser(tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    report, path = awkward_report(), tmp_path / "report.html"
    report.save(path)
    errors, requests = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 360, "height": 740})
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 3
        assert page.locator("script").count() == 0
        assert SCRIPT in page.inner_text("body")
        assert errors == []
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        page.set_content(report._repr_html_())
        assert page.frame_locator("iframe").locator("h1").inner_text() == "Predicting the class"
