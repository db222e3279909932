"""A model as one offline web page: a calculator on screen, and a form in print."""

from dataclasses import asdict

from jinja2 import Environment, PackageLoader, StrictUndefined

from separatrix import __version__
from separatrix.export.expressions import encode_expression
from separatrix.export.program import build_program
from separatrix.export.rule_text import build_rule_text
from separatrix.model.fitted_model import FittedModel
from separatrix.preprocessing.terms_text import format_exact
from separatrix.report.formatting import escape_control_characters

CALCULATOR_SIGNATURE = '<meta name="generator" content="separatrix calculator'


def render_calculator(model: FittedModel) -> str:
    program = build_program(model)
    results = program.results
    environment = Environment(
        loader=PackageLoader("separatrix.export"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["format_exact"] = format_exact
    environment.filters["escape_controls"] = lambda value: escape_control_characters(str(value))
    labels = [escape_control_characters(str(label)) for label in model.classes]
    data = {
        "fields": [asdict(field) for field in program.fields],
        "steps": [encode_expression(step.expression) for step in program.steps],
        "classes": labels,
        "class_index": results.class_index.index,
        "score": results.score.index,
        "risks": [risk.index for risk in results.risks.values()],
    }
    return environment.get_template("calculator.html").render(
        rule=build_rule_text(model),
        score_label=results.score_name.replace("_", " ").capitalize(),
        fields=program.fields,
        # With two classes, the only risk is that of the last one.
        risk_labels=labels[len(labels) - len(results.risks) :],
        data=data,
        version=__version__,
    )
