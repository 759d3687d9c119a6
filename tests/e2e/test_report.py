"""The page that `report` writes, as headless Chromium shows it."""
import os
import shutil

import pytest
from call_support import SHOWN, position_of, profile_of, record_hostile
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from support import footfall, footfall_json, guest, info, one_line, record

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1400,1000""".split()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    own_flags = [f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"]
    for flag in FLAGS + own_flags + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Opens a trace's report. Afterwards, asserts that the page made no error and no request."""

    def open_report(trace, *arguments, **options):
        page = tmp_path / "report.html"
        result = footfall("report", trace, "-o", page, *arguments, **options)
        assert page.stat().st_size < 5_000_000
        browser.get(page.as_uri())
        return result

    yield open_report
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
    return browser.execute_script(script, selector)


def frame(browser, name):
    return browser.find_element(By.XPATH, f"//div[contains(@class, 'frame')][text()='{name}']")


def test_every_part_is_drawn(browser, show, trace):
    record(trace, guest("calls/small.c"))
    show(trace)
    facts = info(trace)
    assert texts(browser, "#totals dd")[:2] == [f"{facts['instructions']:,}", f"{facts['loads']:,}"]
    assert texts(browser, "#functions td")[:2] == ["fill", "small"]
    assert {"main", "15 calls"} <= set(texts(browser, "#graph text"))
    assert "stack" in texts(browser, "#heat text")
    assert len(texts(browser, "#curve circle")) > 10
    assert texts(browser, "#threads td")[::3] == ["small", f"{facts['instructions']:,}"]
    assert "mmap" in texts(browser, "#syscalls td")


def test_click_search_and_sort(browser, show, trace):
    record(trace, guest("calls/small.c"))
    show(trace)
    rows, total = profile_of(trace)
    whole = frame(browser, "all").size["width"]
    share = rows["middle"]["inclusive"]["instructions"] / total["instructions"]
    assert frame(browser, "middle").size["width"] == pytest.approx(whole * share, abs=2)

    frame(browser, "middle").click()
    assert frame(browser, "middle").size["width"] == pytest.approx(whole, abs=1)
    find(browser, "#reset").click()
    assert frame(browser, "middle").size["width"] < whole - 10

    find(browser, "#functions th:nth-child(5)").click()
    most_called = footfall_json("profile", trace, "--sort", "calls")["functions"][0]
    assert texts(browser, "#functions td")[4] == f"{most_called['calls']:,}"

    find(browser, "#search").send_keys("MIDDL")
    assert texts(browser, ".frame.found") == texts(browser, "#functions td.link") == ["middle"]
    assert f"1 function found, on the stack for {share:.1%}" in find(browser, "#matches").text


def test_names_stay_text(browser, show, trace, tmp_path):
    record_hostile(trace, tmp_path)
    show(trace, "--function", "main")
    assert set(SHOWN.values()) <= set(texts(browser, "#functions td"))
    assert SHOWN["middle"] in texts(browser, ".frame")
    assert find(browser, "#command").get_property("textContent").endswith("</script><!--")
    assert texts(browser, "img, b") == []
    assert "selection" in find(browser, "#warnings").text


def test_a_flow_trace_in_mid_call_without_graphviz(browser, show, trace, tmp_path):
    record(trace, guest("calls/small.c"))
    flags = ["--skip", position_of(trace, "fill") + 1000, "--length", "300k"]
    record(trace, guest("calls/small.c"), level="flow", flags=flags)
    result = show(trace, env={"PATH": ""}, cwd=tmp_path)
    assert "needs Graphviz" in one_line(result.stderr)
    assert "needs Graphviz" in find(browser, "#graph").text
    assert "--level memory" in find(browser, "#heat").text
    assert texts(browser, ".frame") == ["all", "[unknown]", "main", "middle", "fill"]


def test_deep_recursion_makes_a_small_page(browser, show, trace):
    record(trace, guest("calls/cases.c"), "recursion", level="flow")
    show(trace)
    assert 100 < texts(browser, ".frame").count("descend") < 128


def test_the_page_needs_a_name_of_its_own(trace):
    record(trace, "true")
    assert "-o PAGE.html" in one_line(footfall("report", trace, status=2).stderr)
    assert "trace itself" in one_line(footfall("report", trace, "-o", trace, status=2).stderr)
