"""The names of the files in an output directory. Names that start with `case-` hold cases."""

STUDY_FILE = "study.json"
MODEL_FILE = "model.json"
ERRORS_FILE = "errors.csv"
COEFFICIENTS_FILE = "coefficients.csv"
