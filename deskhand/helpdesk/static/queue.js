// The queue refreshes itself, except while rows are selected, and keeps the keyboard focus.

const rows = document.getElementById("rows");
const boxes = () => [...rows.querySelectorAll("[name=chosen]")];
const links = () => [...rows.querySelectorAll("a, button, #all")];
const isChoosing = () => boxes().some((box) => box.checked);
const nameOf = (control) => control?.getAttribute("href") ?? control?.id;

function focusedTitle() {
  return document.activeElement.closest("tbody tr")?.querySelector(".title");
}

rows.addEventListener("change", ({ target }) => {
  if (target.id === "all") boxes().forEach((box) => (box.checked = target.checked));
  document.getElementById("confirm").disabled = !isChoosing();
});

rows.addEventListener("htmx:beforeRequest", (event) => {
  if (document.hidden) event.preventDefault();
});

let focused = null;
let shown = null;
rows.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (isChoosing() || detail.serverResponse === shown) detail.shouldSwap = false;
  if (!detail.shouldSwap) return;
  shown = detail.serverResponse;
  focused = rows.contains(document.activeElement) ? nameOf(focusedTitle() ?? document.activeElement) : null;
});
rows.addEventListener("htmx:afterSwap", () => {
  if (focused) links().find((each) => nameOf(each) === focused)?.focus({ preventScroll: true });
});

document.addEventListener("keydown", (event) => {
  if (!isShortcut(event)) return;
  const step = { j: 1, k: -1 }[event.key];
  const titles = [...rows.querySelectorAll(".title")];
  if (step) titles[Math.max(0, titles.indexOf(focusedTitle()) + step)]?.focus();
  if (event.key === "x") focusedTitle()?.closest("tr").querySelector("[name=chosen]")?.click();
});
