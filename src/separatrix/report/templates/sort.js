"use strict";

// A cell such as "1,200", "<0.1%" or "2.5 to 4" sorts by its first number. NaN where it has none.
function parseFirstNumber(cell) {
  return parseFloat(cell.textContent.replace(/[,<>]/g, "").replace("inf", "Infinity"));
}

function sortByColumn(header) {
  const table = header.closest("table");
  const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compareText = (a, b) => direction * collator.compare(a.textContent, b.textContent);
  const compareNumbers = (a, b) => {
    const [x, y] = [parseFirstNumber(a), parseFirstNumber(b)];
    return isNaN(x) - isNaN(y) || direction * (x - y) || 0;
  };
  const compare = header.classList.contains("text") ? compareText : compareNumbers;
  const rows = [...table.tBodies[0].rows];
  rows.sort((a, b) => compare(a.cells[header.cellIndex], b.cells[header.cellIndex]));
  table.tBodies[0].append(...rows);
  for (const other of table.querySelectorAll("th")) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
}

for (const header of document.querySelectorAll("table.sortable th")) {
  const button = document.createElement("button");
  button.append(...header.childNodes);
  header.append(button);
  header.addEventListener("click", () => sortByColumn(header));
}
