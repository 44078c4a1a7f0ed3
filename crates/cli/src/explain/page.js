const table = document.querySelector("table");
const nests = [...table.tBodies];
const search = document.querySelector("[type=search]");
const isOn = (name) => document.getElementsByName(name)[0].checked;

// A search looks into the folded nests too.
function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const nest of nests) {
    const text = nest.rows[0].textContent.toLowerCase();
    const isWanted = words.length
      ? words.every((word) => text.includes(word))
      : !nest.dataset.fold || isOn(nest.dataset.fold);
    nest.hidden = !(isWanted && isOn(nest.className));
  }
  const shown = nests.filter((nest) => !nest.hidden).length;
  document.querySelector("output").value = `${shown} of ${nests.length} shown`;
}

function sort(heading) {
  const isNumber = heading.classList.contains("number");
  const rises = heading.ariaSort ? heading.ariaSort === "descending" : !isNumber;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = rises ? "ascending" : "descending";
  const cell = (nest) => nest.rows[0].cells[heading.cellIndex];
  const alphabet = new Intl.Collator("en", { numeric: true });
  const order = isNumber
    ? (a, b) => cell(a).dataset.key - cell(b).dataset.key
    : (a, b) => alphabet.compare(cell(a).textContent, cell(b).textContent);
  table.append(...[...nests].sort((a, b) => (rises ? order(a, b) : order(b, a))));
}

function toggle(row) {
  const details = row.nextElementSibling;
  details.hidden = !details.hidden;
  row.ariaExpanded = String(!details.hidden);
}

document.querySelector("nav").addEventListener("input", filter);
table.addEventListener("click", ({ target }) => {
  const [heading, row] = [target.closest("th"), target.closest("tr.nest")];
  if (heading) sort(heading);
  else if (row && getSelection().isCollapsed) toggle(row);
});
table.addEventListener("keydown", ({ target, key }) => {
  if (key === "Enter" && target.matches("tr.nest")) toggle(target);
});
document.querySelector("th.share")?.setAttribute("aria-sort", "descending");
filter();
