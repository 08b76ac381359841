// Puts the server's HTML on the page. Idiomorph changes only what differs, so focus, carets and scrolling stay.

document.body.append(Object.assign(document.createElement("style"), { textContent: SETTINGS.css }));

const page = element.querySelector("#cortex-page");
const drawn = new Map(); // region name -> its HTML
const touched = new Set(); // regions whose controls the visitor has changed since they were drawn
const touch = (control) => touched.add(control.closest("[data-region]").dataset.region);

// For the scripts of pages and tools: "filled" when a region has new HTML, and "shown" when all of an answer is drawn.
const events = new EventTarget();
const on = (name, listener) => events.addEventListener(name, ({ detail }) => listener(detail));
const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

const MORPH = {
  morphStyle: "innerHTML",
  callbacks: {
    beforeNodeMorphed(old, fresh) {
      if (!old.matches?.("[data-draws-itself]")) return true;
      Object.assign(old.dataset, fresh.dataset);
      return false;
    },
    beforeAttributeUpdated(name, node) {
      if (name === "open") return !(node.id || node.matches("[data-keep-open], [data-popup]"));
      return !(name === "tabindex" && node === document.activeElement);
    },
  },
};

function draw(regions) {
  const restoreFocus = rememberFocus();
  const names = regions.map(([name]) => name);
  drafts.forgetSettled();
  for (const region of [...page.children].filter((child) => !names.includes(child.dataset.region))) {
    drawn.delete(region.dataset.region);
    region.remove();
  }
  regions.forEach(([name, html], k) => {
    if (page.children[k]?.dataset.region !== name) {
      page.insertBefore(document.createElement("div"), page.children[k] ?? null).dataset.region = name;
    }
    if (drawn.get(name) !== html || touched.has(name)) fill(page.children[k], html);
    drawn.set(name, html);
  });
  if (!document.activeElement?.dataset?.draft) touched.clear();
  restoreFocus();
  markUnsentForms();
}

function fill(region, html) {
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  fresh.querySelectorAll("[data-draft]").forEach(showDraft);
  Idiomorph.morph(region, [...fresh.childNodes], MORPH);
  emit("filled", { region });
}

// A form says so while its fields hold something that the server does not have.
function markUnsentForms() {
  for (const mark of page.querySelectorAll(".if-unsent")) {
    const fields = [...mark.closest("form").querySelectorAll("[data-draft]")];
    mark.classList.toggle("shown", fields.some((field) => drafts.isUnsent(field)));
  }
}

function forgetBriefDrafts() {
  for (const [key, draft] of tabDrafts) if (draft.brief) tabDrafts.delete(key);
  page.querySelectorAll("[data-brief]").forEach(touch);
}

// The draft goes into the new HTML, so that the field on the page finds nothing to change.
function showDraft(field) {
  field.dataset.served = valueOf(field);
  if (isBrief(field) && drafts.base(field) !== field.dataset.served) drafts.put(field, null); // the state moved on
  const value = drafts.get(field)?.value;
  if (value === undefined) return;
  if (field.type === "checkbox") field.toggleAttribute("checked", value);
  else if (field.options) [...field.options].forEach((option) => option.toggleAttribute("selected", option.value === value));
  else field.defaultValue = value;
}

const tabStops = (root) =>
  [...(root?.querySelectorAll("button, input, select, textarea, summary, [tabindex]") ?? [])].filter(
    (control) => control.tabIndex >= 0 && !control.disabled && control.checkVisibility(),
  );

// If the focused control is gone after a redraw, focus goes to the start of its region, or else of the page.
function rememberFocus() {
  const active = document.activeElement;
  const region = active?.closest("[data-region]");
  return () => {
    if (!region || page.contains(document.activeElement)) return;
    (tabStops(region)[0] ?? tabStops(page.children[1])[0])?.focus({ preventScroll: true });
  };
}

