// Sorts and filters the report's tables.

const collator = new Intl.Collator("en", { numeric: true });

/**
 * What has no number ranks last, as a timeout does.
 * @param {string} text
 * @returns {number}
 */
function numberIn(text) {
  if (text === "~" || text === "baseline") return 0;
  const number = Number.parseFloat(text.replaceAll(",", ""));
  return Number.isNaN(number) ? Number.MAX_VALUE : number;
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 * @returns {void}
 */
function sortBy(table, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of table.querySelectorAll("th")) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const isNumeric = heading.classList.contains("n");
  const rows = Array.from(table.tBodies[0].rows, (row) => {
    const text = row.cells[heading.cellIndex].textContent ?? "";
    return { row, text, number: isNumeric ? numberIn(text) : 0 };
  });
  rows.sort(
    (a, b) => sign * (a.number - b.number || collator.compare(a.text, b.text)),
  );
  table.tBodies[0].replaceChildren(...rows.map(({ row }) => row));
}

/**
 * Shows the rows that have every word, and says how many those are.
 * @param {HTMLTableElement} table
 * @param {string} query
 * @returns {string}
 */
function filterBy(table, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = Array.from(table.tBodies[0].rows);
  for (const row of rows) {
    const text = Array.from(row.cells, (cell) => cell.textContent).join(" ");
    row.hidden = !words.every((word) => text.toLowerCase().includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  return words.length > 0 ? `${shown} of ${rows.length} rows` : "";
}

for (const section of document.querySelectorAll("section")) {
  const table = section.querySelector("table");
  const input = section.querySelector("input");
  const output = section.querySelector("output");
  if (!table) continue;
  for (const heading of table.querySelectorAll("th")) {
    heading.addEventListener("click", () => sortBy(table, heading));
  }
  if (!input || !output) continue;
  input.addEventListener("input", () => {
    output.value = filterBy(table, input.value);
  });
}
