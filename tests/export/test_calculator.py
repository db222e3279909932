"""The calculator in a real browser."""

import html
import json

import pandas as pd
import pytest

from separatrix.export.calculator import render_calculator
from tests.programs import run_browser_script

# Each frame's cases are typed into its form, and the results are read from the page.
DRIVER_SCRIPT = """
function enterCase(page, values) {
  for (const label of page.querySelectorAll("label")) {
    label.control.value = values[label.textContent];
    label.control.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const [predicted, ...numbers] = [...page.querySelectorAll("dd")].map(element => element.title);
  const result = predicted ? [predicted, Number(numbers.pop()), numbers.map(Number)] : null;
  return { result, notes: page.getElementById("notes").textContent };
}
function driveFrame(frame) {
  const page = frame.contentDocument, root = page.documentElement;
  return {
    initialText: [...page.querySelectorAll("dd, #notes")].map(e => e.textContent).join(""),
    cases: JSON.parse(frame.dataset.cases).map(values => enterCase(page, values)),
    overflow: root.scrollWidth - root.clientWidth,
    elementCounts: [page.scripts.length, page.images.length],
    requestCount: frame.contentWindow.performance.getEntriesByType("resource").length,
  };
}
onload = () => {
  const results = [...document.querySelectorAll("iframe")].map(driveFrame);
  document.body.textContent = JSON.stringify(results);
};
"""
TYPED_NUMBERS = ["1,5", " 1.5 ", "150%", "15e-1", "1,500", "0x1", "1.5 kg", "1e999"]


@pytest.fixture(scope="module")
def pages(scenarios, tmp_path_factory):
    directory = tmp_path_factory.mktemp("calculators")
    inputs = {name: (scenario.model, scenario.cases) for name, scenario in scenarios.items()}
    inputs["numbers"] = scenarios["boundary"].model, pd.DataFrame({"a": TYPED_NUMBERS, "b": 0})
    frames = ""
    for model, cases in inputs.values():
        texts = json.dumps(cases.fillna("").astype(str).to_dict("records"))
        frames += (
            f'<iframe width="360" data-cases="{html.escape(texts)}" '
            f'srcdoc="{html.escape(render_calculator(model))}"></iframe>'
        )
    results = run_browser_script(DRIVER_SCRIPT, frames, directory)
    return dict(zip(inputs, results, strict=True))


def test_calculator_matches_predict(scenarios, pages, scenario_name):
    results = [case["result"] for case in pages[scenario_name]["cases"]]
    scenarios[scenario_name].assert_matches_predict(results)


def test_page_is_offline_fits_a_narrow_screen_and_runs_no_user_text(pages, scenario_name):
    page = pages[scenario_name]
    assert (page["requestCount"], page["overflow"], page["elementCounts"]) == (0, 0, [2, 0])
    assert page["initialText"] == ""


def test_typed_number_is_parsed_or_reported(pages):
    cases = pages["numbers"]["cases"]
    assert [case["result"][1] for case in cases[:4]] == pytest.approx([0.15] * 4)
    assert not any(case["result"] for case in cases[4:])
    assert "a is ambiguous" in cases[4]["notes"]


def test_notes_name_variable_and_cause(pages):
    assert pages["logistic"]["cases"][0]["notes"] == "age is missing."
    assert pages["additive"]["cases"][0]["notes"] == "age was imputed."
    assert "age is outside the training range" in pages["logistic"]["cases"][4]["notes"]
