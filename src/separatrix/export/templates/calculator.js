"use strict";
const program = JSON.parse(document.getElementById("program").textContent);
const form = document.querySelector("form");
const controls = program.fields.map((_, index) => document.getElementById("field-" + index));
const MISSING = "is missing";

const sum = values => values.reduce((total, value) => total + value, 0);
// The operators of expressions.py.
const OPERATORS = {
  add: (...values) => sum(values),
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
  abs: Math.abs,
  sign: Math.sign,
  log: Math.log,
  exp: Math.exp,
  sqrt: Math.sqrt,
  max: (...values) => Math.max(...values.flat()),
  min: (...values) => Math.min(...values.flat()),
  greater: (a, b) => Number(a > b),
  equal: (a, b) => Number(a === b),
  if: (condition, a, b) => (condition ? a : b),
  sum,
  sum_abs: values => sum(values.map(Math.abs)),
  sum_squares: values => sum(values.map(value => value * value)),
  argmax: values => values.indexOf(Math.max(...values)),
  second_largest: values => [...values].sort((a, b) => b - a)[1],
};

function evaluateExpression(expression, values) {
  if (typeof expression === "number") return expression;
  const [operator, ...operands] = expression;
  if (operator === "step") return values[operands[0]];
  if (operator === "steps") return values.slice(operands[0], operands[0] + operands[1]);
  return OPERATORS[operator](...operands.map(operand => evaluateExpression(operand, values)));
}

// Returns a number, or text that says why the field has none.
function parseField(field, control) {
  if (field.choices.length) {
    const choice = field.choices[control.selectedIndex - 1];
    return choice === undefined ? MISSING : field.exact_values[choice];
  }
  const text = control.value.normalize("NFKC").trim().toLowerCase().replace("\u2212", "-");
  if (text === "" || field.missing_texts.includes(text)) return MISSING;
  const match = /^([-+]?(?:\d+[.,]?\d*|[.,]\d+))(e[-+]?\d+| ?%)?$/.exec(text);
  if (!match) {
    return Object.hasOwn(field.lowercase_values, text) ? field.lowercase_values[text] : "is not a number";
  }
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(match[1])) {
    return "is ambiguous: use a decimal point and no thousands separator";
  }
  const hasPercentSign = text.endsWith("%");
  const value = Number(match[1].replace(",", ".") + (hasPercentSign ? "e-2" : match[2] ?? ""));
  if (field.missing_numbers.includes(value)) return MISSING;
  if (field.suspect_numbers.includes(value)) return "looks like a missing-value code";
  if (field.is_percentage && !hasPercentSign && Math.abs(value) > 1) return "needs a percent sign";
  return field.is_log && value <= 0 ? "is not above 0" : value;
}

// Returns the fields' values, with text for an unusable one, and the notes on them.
function readFields() {
  const notes = [];
  const values = program.fields.map((field, index) => {
    const value = parseField(field, controls[index]);
    controls[index].setAttribute("aria-invalid", typeof value === "string" && value !== MISSING);
    if (value === MISSING && field.fill_value !== null) {
      notes.push(`${field.name} was imputed.`);
      return field.fill_value;
    }
    if (typeof value === "string") notes.push(`${field.name} ${value}.`);
    else if (field.limits && (value < field.limits[0] || value > field.limits[1])) {
      notes.push(`${field.name} is outside the training range. Check its units.`);
    }
    return value;
  });
  return { values, notes };
}

function formatRisk(risk) {
  if (risk < 0.001) return "under 0.1%";
  return risk > 0.999 ? "over 99.9%" : (100 * risk).toFixed(1) + "%";
}

// The unrounded value is kept as the element's tooltip.
function showValue(element, value, format) {
  element.title = value ?? "";
  element.textContent = value === undefined ? "" : format(value);
}

function updateResult() {
  const { values, notes } = readFields();
  const isEntered = controls.some(control => control.value.trim() !== "");
  let results = [];
  if (isEntered && values.every(value => typeof value === "number")) {
    for (const step of program.steps) values.push(evaluateExpression(step, values));
    if (values.every(Number.isFinite)) results = values;
    else notes.push("The values are too large.");
  }
  const label = program.classes[results[program.class_index]];
  showValue(document.getElementById("predicted"), label, String);
  showValue(document.getElementById("score"), results[program.score], score => Number(score.toPrecision(4)));
  document.querySelectorAll(".risk").forEach((element, index) => {
    showValue(element, results[program.risks[index]], formatRisk);
  });
  const items = notes.map(note => Object.assign(document.createElement("li"), { textContent: note }));
  document.getElementById("notes").replaceChildren(...(isEntered ? items : []));
}

form.addEventListener("input", updateResult);
form.addEventListener("submit", event => event.preventDefault());
// The reset event precedes the clearing of the fields.
form.addEventListener("reset", () => setTimeout(updateResult));
document.getElementById("print").addEventListener("click", () => print());
updateResult();
