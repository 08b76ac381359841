// Puts the server's HTML on the page. Idiomorph changes only what differs, so focus, carets and scrolling stay.

document.body.append(Object.assign(document.createElement("style"), { textContent: SETTINGS.css }));

const page = element.querySelector("#cortex-page");
const toast = element.querySelector("#cortex-toast");
const drawn = new Map(); // region name -> its HTML
const touched = new Set(); // regions whose controls the visitor has changed since they were drawn
let toastTimer, plotly;

function say(text, isError = false) {
  clearTimeout(toastTimer);
  Object.assign(toast, { textContent: text, hidden: !text, className: isError ? "notice bad" : "notice" });
  toastTimer = setTimeout(() => (toast.hidden = true), isError ? 20000 : 7000);
}

const MORPH = {
  morphStyle: "innerHTML",
  callbacks: {
    beforeNodeMorphed(old, fresh) {
      if (old.dataset?.figure === undefined) return true;
      if (old.dataset.figure === fresh.dataset?.figure) return false; // Plotly owns what is inside
      window.Plotly?.purge(old);
      old.drawn = null;
      return true;
    },
    beforeNodeRemoved: (node) => node.querySelectorAll?.(".js-plotly-plot").forEach((chart) => Plotly.purge(chart)),
    beforeAttributeUpdated: (name, node) =>
      !(name === "open" && node.id) && !(name === "tabindex" && node === document.activeElement),
  },
};

function draw(regions) {
  const restoreFocus = rememberFocus();
  const names = regions.map(([name]) => name);
  drafts.forgetSettled();
  for (const region of [...page.children].filter((child) => !names.includes(child.dataset.region))) {
    drawn.delete(region.dataset.region);
    MORPH.callbacks.beforeNodeRemoved(region);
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
  announce();
}

function fill(region, html) {
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  fresh.querySelectorAll("[data-draft]").forEach(showDraft);
  Idiomorph.morph(region, [...fresh.childNodes], MORPH);
  for (const root of region.querySelectorAll(".viewer")) {
    Viewer.on(root, region.dataset.region === "viewer" ? rememberChoice : undefined);
  }
  placeWipe();
  const current = region.querySelector(".thumbnails [aria-current]");
  if (current) current.parentElement.scrollLeft = current.offsetLeft - current.parentElement.clientWidth / 2;
  if (region.querySelector("[data-figure]")) loadPlotly().then(() => drawCharts(region, showPairs), chartsFailed);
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
    (control) => control.tabIndex >= 0 && !control.disabled && control.offsetParent,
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
  const cards = [...page.querySelectorAll("[data-region=viewer] .caption:has(.text)")];
  const text = cards.map((card) => `${card.querySelector("h3").textContent}: ${card.querySelector(".text").textContent}.`);
  const news = element.querySelector("#cortex-news");
  if (news.textContent !== text.join(" ")) news.textContent = text.join(" ");
}

function loadPlotly() {
  const source = `${window.gradio_config.root}/gradio_api/file=${encodeURI(SETTINGS.plotly)}`;
  return (plotly ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: source, onload, onerror }));
  }));
}

function chartsFailed() {
  plotly = null;
  say("The charts could not be loaded. Reload the page to try again.", true);
}
