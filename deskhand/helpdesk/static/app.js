// What every page shares: single-key shortcuts, dialogs, and the offline banner.

// One press must not act on two tickets, so keys wait until the page could have been read.
const READING_MILLISECONDS = 400;
const KEYS_OFF = "deskhand-keys-off";
const shownAt = performance.now();

function isTyping(element) {
  return element.matches("textarea, select, input:not([type=checkbox], [type=radio])");
}

function isShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || isTyping(event.target)) return false;
  return !document.querySelector("dialog[open]") && !localStorage.getItem(KEYS_OFF);
}

function press(control) {
  if (isTyping(control)) {
    control.closest("details")?.setAttribute("open", "");
    control.focus();
  } else {
    control.click();
    if (control.matches("summary")) control.scrollIntoView({ block: "start" });
  }
}

document.addEventListener("keydown", (event) => {
  const field = event.target;
  const submits = event.ctrlKey || event.metaKey || field.matches("select");
  if (event.key === "Enter" && submits && field.form && !event.repeat) {
    event.preventDefault();
    field.form.querySelector("button:not([type=button])")?.click();
  } else if (event.key === "Escape" && isTyping(field)) {
    field.blur();
  } else if (isShortcut(event) && !event.repeat) {
    const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
    if (!control) return;
    event.preventDefault();
    const posts = control.form?.method === "post" && control.type === "submit";
    if (!posts || performance.now() - shownAt > READING_MILLISECONDS) press(control);
  }
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  if (target.closest("[data-closes]")) target.closest("dialog").close();
});

// Checking a reply can take seconds, and longer while its model first loads.
document.addEventListener("submit", ({ target, submitter }) => {
  if (target.method === "post") submitter?.setAttribute("aria-busy", "true");
});
window.addEventListener("pageshow", () => {
  document.querySelectorAll("[aria-busy]").forEach((each) => each.removeAttribute("aria-busy"));
});

const keySwitch = document.getElementById("use-keys");
if (keySwitch) {
  keySwitch.checked = !localStorage.getItem(KEYS_OFF);
  keySwitch.addEventListener("change", () => localStorage.setItem(KEYS_OFF, keySwitch.checked ? "" : "1"));
}

function showReachable(isReachable) {
  document.getElementById("offline").hidden = isReachable;
}

// Neither fires for a request that a newer one has replaced.
document.addEventListener("htmx:afterOnLoad", ({ detail }) => showReachable(detail.successful));
document.addEventListener("htmx:sendError", () => showReachable(false));
