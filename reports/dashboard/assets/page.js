// The pages are written whole. This only filters the grid, switches runs and fills the two sides.

document.querySelector("#runs")?.addEventListener("change", (event) => location.assign(event.target.value));

const filters = document.querySelector("#filters");
if (filters) {
  filters.addEventListener("input", () => filterGrid(filters));
  filters.addEventListener("submit", (event) => event.preventDefault());
  // Going back restores the form's values without an input event.
  addEventListener("pageshow", () => setTimeout(filterGrid, 0, filters));
  filterGrid(filters);
}

const sides = [...document.querySelectorAll(".side select")];
const [left, right] = sides;
const asked = [...(right?.options ?? [])].find((option) => `#${option.dataset.arm}` === location.hash);
if (asked && asked.value !== left.value) asked.selected = true;
for (const select of sides) {
  select.addEventListener("change", () => showTrial(select));
  showTrial(select);
}

/** @param {HTMLFormElement} form */
function filterGrid(form) {
  const { id, repo, difficulty, shown } = Object.fromEntries(new FormData(form));
  const rows = [...document.querySelectorAll(".grid tbody tr")];
  for (const row of rows) {
    const matches =
      row.cells[0].textContent.toLowerCase().includes(id.trim().toLowerCase()) &&
      (!repo || row.dataset.repo === repo) &&
      (!difficulty || row.dataset.difficulty === difficulty) &&
      (!shown || row.dataset.shown.split(" ").includes(shown));
    row.hidden = !matches;
  }
  form.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

/** @param {HTMLSelectElement} select */
function showTrial(select) {
  const template = document.querySelectorAll("template")[Number(select.value)];
  select.nextElementSibling.replaceChildren(template.content.cloneNode(true));
}
