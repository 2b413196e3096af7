// Sorts a table by the column whose header is clicked.
(() => {
  // A figure sorts by its first number. Dates and words sort as text.
  const keyOf = text => {
    if (["", "n/a"].includes(text.trim())) return null;
    const found = /^[\s<±]*([-+]?[\d,]*\.?\d+(?:e[-+]?\d+)?)([MBT]\b)?(?![-:\d])/.exec(text);
    if (!found) return text;
    return Number(found[1].replaceAll(",", "")) * ({ M: 1e6, B: 1e9, T: 1e12 }[found[2]] ?? 1);
  };
  const words = new Intl.Collator(undefined, { numeric: true });
  const compare = (a, b) =>
    typeof a == "number" && typeof b == "number" ? a - b : words.compare(a, b);

  const sort = (table, header) => {
    const sign = header.getAttribute("aria-sort") == "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = table.tBodies[0];
    const rows = [...body.rows].map(row => [keyOf(row.cells[header.cellIndex].textContent), row]);
    // What is undefined goes last, whichever way the column is sorted.
    rows.sort(([a], [b]) => (a === null) - (b === null) || sign * compare(a, b));
    body.append(...rows.map(([, row]) => row));
    table.parentNode.scrollTop = 0;
  };

  for (const header of document.querySelectorAll("thead th")) {
    const table = header.closest("table");
    // The tearsheet's list of metrics is in groups, which sorting would mix.
    if (table.querySelector("[colspan]")) continue;
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.title = "Sort by this column";
    header.append(button);
    header.addEventListener("click", () => sort(table, header));
  }
})();
