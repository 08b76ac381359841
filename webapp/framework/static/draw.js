// Puts the server's HTML on the page. Idiomorph changes only what differs, so focus, carets and scrolling stay.

document.body.append(Object.assign(document.createElement("style"), { textContent: SETTINGS.css }));

const page = element.querySelector("#cortex-page");
const drawn = new Map(); // region name -> its HTML
const touched = new Set(); // regions whose controls the visitor has changed since they were drawn

const MORPH = {
  morphStyle: "innerHTML",
  callbacks: {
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
  announce();
}

function fill(region, html) {
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  fresh.querySelectorAll("[data-draft]").forEach(showDraft);
  Idiomorph.morph(region, [...fresh.childNodes], MORPH);
  for (const root of region.querySelectorAll(".viewer")) {
    Viewer.on(root, region.dataset.region === "viewer" ? rememberChoice : undefined);
  }
  region.querySelectorAll("[data-heat]").forEach(paintOwnMap);
  placeWipe();
  const current = region.querySelector(".thumbnails [aria-current]");
  if (current) current.parentElement.scrollLeft = current.offsetLeft - current.parentElement.clientWidth / 2;
}

function paintOwnMap(canvas) {
  const map = JSON.parse(canvas.dataset.heat);
  Object.assign(canvas, { width: HEAT_SIDE, height: HEAT_SIDE }).style.opacity = Viewer.opacity.plain / 100;
  if (!map.flat) paintHeat(canvas, map, map.low, map.peak);
}

// A form says so while its fields hold something that the server does not have.
function markUnsentForms() {
  for (const mark of page.querySelectorAll(".if-unsent")) {
    const fields = [...mark.closest("form").querySelectorAll("[data-draft]")];
    mark.classList.toggle("shown", fields.some((field) => drafts.isUnsent(field)));
  }
}

function placeWipe() {
  page.style.setProperty("--wipe", `${page.querySelector("#wipe")?.value ?? 50}%`);
}

// The draft goes into the new HTML, so that the field on the page finds nothing to change.
function showDraft(field) {
  field.dataset.served = valueOf(field);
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

// For screen readers, which would not notice that stepping has changed the captions.
function announce() {
  const cards = [...page.querySelectorAll("[data-region=viewer] .caption[data-system]:has(.text)")];
  const text = cards.map((card) => `${card.querySelector("h3").textContent}: ${card.querySelector(".text").textContent}.`);
  const news = element.querySelector("#cortex-news");
  if (news.textContent !== text.join(" ")) news.textContent = text.join(" ");
}
