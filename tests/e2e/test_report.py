"""The page that `report` writes, as headless Chromium shows it."""
import collections
import os
import re
import shutil

import pytest
from call_support import SHOWN, position_of, profile_of, record_hostile
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from support import footfall, footfall_json, guest, info, one_line, record

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1366,768""".split()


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
        assert page.stat().st_size < 3_000_000
        browser.get(page.as_uri())
        return result

    yield open_report
    assert browser.get_log("browser") == []
    assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
    return browser.execute_script(script, selector)


def frame(browser, name):
    return browser.find_element(By.XPATH, f"//div[contains(@class, 'frame')][text()='{name}']")


def press(browser, *keys):
    webdriver.ActionChains(browser).send_keys(*keys).perform()


def tab_to(browser, selector):
    script = "return document.activeElement.matches(arguments[0])"
    for _ in range(150):
        press(browser, Keys.TAB)
        if browser.execute_script(script, selector):
            return
    pytest.fail(f"the keyboard does not reach {selector}")


def is_in_sight(browser, element):
    """Whether it is what the middle of its box shows, with no scrolling."""
    script = """const {x, y, width, height} = arguments[0].getBoundingClientRect();
        return arguments[0].contains(document.elementFromPoint(x + width / 2, y + height / 2));"""
    return browser.execute_script(script, element)


def totals(browser):
    figures = (int(text.replace(",", "")) for text in texts(browser, "#totals dd"))
    return dict(zip(texts(browser, "#totals dt"), figures))


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    trace = tmp_path_factory.mktemp("teams") / "teams.trace"
    record(trace, guest("calls/teams.c"))
    return trace


def test_every_part_is_drawn(browser, show, trace):
    record(trace, guest("calls/small.c"))
    show(trace)
    facts = info(trace)
    assert texts(browser, "#totals dd")[:2] == [f"{facts['instructions']:,}", f"{facts['loads']:,}"]
    assert texts(browser, "#functions td")[:2] == ["fill", "small"]
    assert {"main", "15 calls"} <= set(texts(browser, "#graph text"))
    assert "stack" in texts(browser, "#heat text")
    assert len(texts(browser, "#curve .point")) > 10
    assert texts(browser, "#threads td")[::3] == ["small", f"{facts['instructions']:,}100.0%"]
    assert find(browser, "#selected").text == "Showing the whole trace."
    assert any("the hot store" in line for line in texts(browser, "#source .code"))
    simulated = footfall_json("cache", trace)
    assert totals(browser)["D1 misses"] == simulated["D1"]["misses"]
    assert texts(browser, "#function-misses td")[0] == simulated["functions"][0]["function"]
    assert "not checked: that needs a trace recorded with" in find(browser, "#findings").text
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

    find(browser, "#functions th:nth-child(5) button").click()
    most_called = footfall_json("profile", trace, "--sort", "calls")["functions"][0]
    assert texts(browser, "#functions td")[4] == f"{most_called['calls']:,}"

    find(browser, "#search").send_keys("MIDDL")
    assert texts(browser, ".frame.found") == texts(browser, "#functions .link") == ["middle"]
    assert f"1 function found, on the stack for {share:.1%}" in find(browser, "#matches").text


def test_the_filter_applies_everywhere(browser, show, teams):
    show(teams)
    choices = texts(browser, "#scope option")
    assert len(choices) == 1 + 2 + 3
    everything, sums = totals(browser), collections.Counter()
    assert everything["instructions"] == info(teams)["instructions"]
    assert texts(browser, "#data-misses td")[:2] == ["left_cells", "[].hot 100%"]
    threads = {"work_left": "getuid", "work_right": "getgid", "work_in_child": "getegid"}
    find(browser, "#syscalls .table > button").click()
    tab_to(browser, "#scope")
    for choice in choices[1:]:
        press(browser, Keys.DOWN)
        kind, number = choice.split()[:2]
        profile = footfall_json("profile", teams, "--pid" if kind == "Process" else "--tid", number)
        ran = [row["name"] for row in profile["functions"]]
        assert f"{kind.lower()} {number}" in find(browser, "#selected").text
        assert totals(browser)["instructions"] == profile["total"]["instructions"]
        assert totals(browser)["calls"] == sum(row["calls"] for row in profile["functions"])
        sums.update(totals(browser) if kind == "Process" else {})
        for function, syscall in threads.items():
            places = [".frame", "#functions .link", "#function-misses .link", "#graph text"]
            seen = [function in texts(browser, place) for place in places]
            seen.append(any(function in option for option in texts(browser, "#source option")))
            cells = function.split("_")[-1] + "_cells"
            seen.append(cells in texts(browser, "#data-misses td"))
            seen.append(syscall in texts(browser, "#syscalls td"))
            assert seen == [function in ran] * len(seen), (choice, function)
        assert all(number in row for row in texts(browser, "#threads tbody tr"))
    assert sums == everything


def test_the_keyboard_finds_a_deep_and_narrow_function(browser, show, teams):
    show(teams)
    assert "needle" not in texts(browser, ".frame")
    press(browser, "/", "needl")
    assert texts(browser, ".frame.found") == ["needle"]
    assert is_in_sight(browser, frame(browser, "needle"))

    tab_to(browser, ".frames")
    press(browser, *[Keys.UP] * 62)
    assert find(browser, "#flame .current").text.startswith("work_left")
    assert is_in_sight(browser, frame(browser, "work_left"))
    tab_to(browser, "#functions .link")
    press(browser, Keys.ENTER)
    assert find(browser, "#search").get_property("value") == '"needle"'
    for selector in "#heat .cells", "#curve .point":
        tab_to(browser, selector)
        assert "access" in find(browser, "#tip").text
    tab_to(browser, "#graph .node")
    press(browser, Keys.ENTER)
    assert len(texts(browser, "#graph .found")) == 1


def test_the_theme_follows_the_system_and_its_button(browser, show, teams):
    def lightness():
        colour = find(browser, "body").value_of_css_property("background-color")
        return int(re.search(r"\d+", colour)[0])

    dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
    show(teams, "--count", "1k")
    assert lightness() < 50 and "brighter" in find(browser, "#heat").text
    tab_to(browser, "#theme")
    press(browser, Keys.ENTER)
    assert lightness() > 200 and "darker" in find(browser, "#heat").text
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_a_crash_and_errors_come_first(browser, show, trace):
    record(trace, guest("calls/faults.c"), level="replay", status=None)
    show(trace)
    assert texts(browser, "#findings strong") == ["crash", "use-after-free", "race"]
    crash = find(browser, "#findings details")
    assert "SIGSEGV" in crash.text and "forget_target" in crash.text
    assert all(is_in_sight(browser, summary)
               for summary in browser.find_elements(By.CSS_SELECTOR, "#findings summary"))
    tab_to(browser, "#scope")
    press(browser, Keys.END)
    assert texts(browser, "#findings strong") == ["race"]
    assert "The filter hides 2 findings" in find(browser, "#findings").text


@pytest.mark.parametrize(
    "flags, options, verdicts",
    [
        ([], [], ["none found", "none found"]),
        ([], ["--checks", "never"], ["not checked"]),
        (["--function", "main"], [], ["not checked"]),
    ],
)
def test_only_a_check_that_ran_finds_nothing(browser, show, trace, flags, options, verdicts):
    record(trace, guest("calls/small.c"), level="replay", flags=flags)
    show(trace, *options)
    assert re.findall("none found|not checked", find(browser, "#findings").text) == verdicts


def test_names_stay_text(browser, show, trace, tmp_path):
    record_hostile(trace, tmp_path)
    show(trace, "--function", "main")
    assert set(SHOWN.values()) <= set(texts(browser, "#functions td"))
    assert SHOWN["middle"] in texts(browser, ".frame")
    assert find(browser, "#command").get_property("textContent").endswith("</script><!--")
    assert texts(browser, "img, b") == []
    assert "the selection --function main" in find(browser, "#selected").text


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
