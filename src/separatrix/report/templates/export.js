// Pixels per CSS pixel in a saved PNG, which gives about 380 dots per inch.
const PNG_SCALE = 4;

function addButton(toolbar, label, action) {
  const button = document.createElement("button");
  button.textContent = label;
  button.addEventListener("click", () => action(button));
  toolbar.append(button);
}

function addToolbar(parent) {
  const toolbar = document.createElement("p");
  toolbar.className = "toolbar";
  parent.append(toolbar);
  return toolbar;
}

// A spreadsheet would run text that starts like a formula, so such a cell gets a leading space.
function getCellText(cell) {
  const isText = cell.tagName === "TH" || cell.classList.contains("text");
  return (isText && /^\s*[=+\-@"]/.test(cell.textContent) ? "\u00a0" : "") + cell.textContent;
}

// Returns the table without buttons or scrolling: as HTML for Word and Excel, and as plain text.
function serializeTable(table) {
  const copy = document.createElement("table");
  copy.border = 1;
  copy.style.borderCollapse = "collapse";
  const lines = [...table.rows].map(row => {
    const copiedRow = copy.insertRow();
    return [...row.cells].map(cell => {
      const copiedCell = copiedRow.appendChild(document.createElement(cell.tagName));
      const isText = cell.classList.contains("text");
      // Excel keeps a cell of this format as text, and does not turn a name into a date.
      copiedCell.setAttribute("style", isText ? 'text-align:left;mso-number-format:"\\@"' : "text-align:right");
      return copiedCell.textContent = getCellText(cell);
    }).join("\t");
  });
  return { html: copy.outerHTML, text: lines.join("\n") };
}

// Unlike navigator.clipboard, the copy event also works on a page served without HTTPS.
function copyTable(table, button) {
  const { html, text } = serializeTable(table);
  const setData = event => {
    event.clipboardData.setData("text/html", html);
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", setData);
  button.textContent = document.execCommand("copy") ? "Copied" : "Select the table to copy it";
  document.removeEventListener("copy", setData);
  setTimeout(() => button.textContent = "Copy table", 2000);
}

function downloadUrl(url, fileName) {
  const link = document.createElement("a");
  link.href = url;
  link.download = fileName;
  link.click();
}

async function renderPng(svgUrl) {
  const image = new Image();
  await new Promise((resolve, reject) => Object.assign(image, { onload: resolve, onerror: reject, src: svgUrl }));
  const canvas = document.createElement("canvas");
  canvas.width = PNG_SCALE * image.naturalWidth;
  canvas.height = PNG_SCALE * image.naturalHeight;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

for (const container of document.querySelectorAll(".table")) {
  addButton(addToolbar(container), "Copy table", button => copyTable(container.querySelector("table"), button));
}

document.querySelectorAll("figure").forEach((figure, index) => {
  const toolbar = addToolbar(figure), url = figure.querySelector("img").src, name = `figure-${index + 1}`;
  addButton(toolbar, "Save SVG", () => downloadUrl(url, `${name}.svg`));
  addButton(toolbar, "Save PNG", async () => downloadUrl(await renderPng(url), `${name}.png`));
});
