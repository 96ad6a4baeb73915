// Sort and search each table. The page spells out the first rows and carries the rest as JSON,
// and only a few hundred are drawn at a time, so that 100,000 rows stay quick.
for (const listing of document.querySelectorAll(".listing")) {
  const body = listing.querySelector("tbody");
  const headers = [...listing.querySelectorAll("th")];
  const search = listing.querySelector("input");
  const status = listing.querySelector("[role=status]");
  const more = listing.querySelector(".show-more");
  const written = [...body.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
  const rows = written.concat(JSON.parse(listing.querySelector("script").textContent));
  const byText = new Intl.Collator(undefined, { numeric: true }).compare;
  const asNumber = (text) => Number(text.replace("inf", "Infinity"));
  const hasDecisions = headers[1].textContent === "decision";
  let sorted = rows;
  let limit = written.length;

  const draw = () => {
    const wanted = search ? search.value.trim().toLowerCase() : "";
    const found = sorted.filter((row) => row.some((cell) => cell.toLowerCase().includes(wanted)));
    body.replaceChildren();
    for (const row of found.slice(0, limit)) {
      const line = body.appendChild(document.createElement("tr"));
      if (hasDecisions) line.dataset.decision = row[1];
      row.forEach((text, at) => {
        Object.assign(line.insertCell(), { textContent: text, className: headers[at].className });
      });
    }
    more.hidden = found.length <= limit;
    if (status) {
      const [shown, total] = [body.rows.length, found.length].map((n) => n.toLocaleString("en"));
      const noun = wanted ? "matching" : "rows";
      status.textContent = more.hidden ? `${total} ${noun}` : `${shown} of ${total} ${noun}`;
    }
  };

  headers.forEach((header, at) => {
    header.addEventListener("click", () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      const compare = header.className ? (a, b) => asNumber(a) - asNumber(b) : byText;
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      // Empty cells go last in both directions.
      sorted = [...rows].sort((a, b) => !a[at] - !b[at] || sign * compare(a[at], b[at]));
      draw();
    });
  });
  more.addEventListener("click", () => {
    limit += 4 * written.length;
    draw();
  });
  if (search) {
    search.hidden = false;
    search.addEventListener("input", draw);
  }
  draw();
}
