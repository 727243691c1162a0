// What every page does: forms, the theme, and the tool picker.

import { awaken, find, swap } from "./fragments.js";

/**
 * @param {HTMLFormElement} form
 * @returns {void}
 */
function rest(form) {
  form.ariaBusy = null;
  form.querySelector(".pressed")?.classList.remove("pressed");
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement) || event.defaultPrevented) return;
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return event.preventDefault();
  form.ariaBusy = "true";
  submitter?.classList.add("pressed");
  if ("swap" in form.dataset) {
    event.preventDefault();
    void swap(form, submitter).finally(() => rest(form));
  }
});

// The back button can bring a page back as it was left.
addEventListener("pageshow", ({ persisted }) => persisted && [...document.forms].forEach(rest));

document.querySelector("[data-theme-switch]")?.addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  document.cookie = `orrery-theme=${dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});

const picker = document.querySelector("[data-picker]");
if (picker) {
  const filter = find("input[type=search]", HTMLInputElement, picker);
  filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  picker.addEventListener("input", () => {
    const labels = [...picker.querySelectorAll("label")];
    for (const label of labels) label.hidden = !label.textContent.toLowerCase().includes(filter.value.toLowerCase());
    find("[data-no-match]", HTMLElement).hidden = labels.some((label) => !label.hidden);
    find("[data-chosen]", HTMLElement).textContent = `${picker.querySelectorAll(":checked").length} chosen`;
  });
}

awaken(document.body);
if (document.querySelector(".composer")) await import("./chat.js");
