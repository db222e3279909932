import base64
import re
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np

from separatrix.fitting.fit import fit_dataset
from separatrix.io.inputs import build_dataset
from separatrix.methods.registry import METHODS
from separatrix.report.documents import build_document


def render_unwrapped(result):
    """Return the detailed summary with each run of whitespace as one space."""
    return " ".join(result.to_text(details=True).split())


def render_screen(result):
    """Return the default summary with each run of whitespace as one space."""
    return " ".join(str(result).split())


def generate_noise(row_count, column_count):
    rng = np.random.default_rng(3)
    return rng.normal(size=(row_count, column_count)), np.arange(row_count) % 5 < 2


def fit_method(key, X, y, **params):
    return fit_dataset(build_dataset(X, y), METHODS[key].configure(**params))


def get_blocks(result, title):
    sections = build_document(result).to_report(include_cases=False).sections
    return next(section.blocks for section in sections if section.title == title)


def extract_images(page):
    encoded = re.findall(r'src(?:set)?="data:image/svg\+xml;base64,([^"]+)"', page)
    return [base64.b64decode(image).decode() for image in encoded]


def extract_plot_texts(page):
    return ["".join(ElementTree.fromstring(image).itertext()) for image in extract_images(page)]


def classify_by_formula(text, table):
    """Evaluate the first printed formula in rational arithmetic; True means positive."""
    formula = " ".join(re.search(r"score = (.*?)\n\n", text, re.S)[1].split())
    terms = [term.split(" * ") for term in formula.replace(" - ", " + -").split(" + ")]
    return [
        sum(Fraction(t[0]) * (Fraction(str(case[t[1]])) if t[1:] else 1) for t in terms) >= 0
        for case in table.to_dict("records")
    ]
