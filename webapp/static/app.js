// The page's one loop: a control names a command, the server answers with HTML, and changed regions are swapped in.
// Gradio provides `element`, `props`, `trigger`, `watch` and `upload`.

document.body.append(Object.assign(document.createElement("style"), { textContent: SETTINGS.css }));

const page = element.querySelector("#cortex-page");
const toast = element.querySelector("#cortex-toast");
const drawn = new Map(); // region name -> its HTML
const waitingCommands = [];
let state = {};
let link = "";
let current = null; // the request in flight; one at a time, so that each sees the last one's state
let sent = 0;
let pollTimer, toastTimer, plotly;

const visitor = (() => {
  const fresh = [...crypto.getRandomValues(new Uint8Array(18))].map((b) => b.toString(16).padStart(2, "0")).join("");
  try {
    return (localStorage.cortexVisitor ??= fresh);
  } catch {
    return fresh; // storage is blocked, so notes last as long as the page
  }
})();

function send(command, args = {}, after = () => {}) {
  waitingCommands.push({ command, args, after });
  if (!current) sendNext();
}

function sendNext() {
  current = waitingCommands.shift();
  page.setAttribute("aria-busy", Boolean(current && !current.args.poll));
  if (!current) return;
  clearTimeout(pollTimer);
  trigger("submit", { id: ++sent, visitor, state, command: current.command, arguments: current.args });
}

function say(text, isError = false) {
  clearTimeout(toastTimer);
  Object.assign(toast, { textContent: text, hidden: !text, className: isError ? "notice bad" : "notice" });
  toastTimer = setTimeout(() => (toast.hidden = true), isError ? 20000 : 7000);
}

watch("value", () => {
  const answer = JSON.parse(props.value || "{}");
  if (!current || answer.id !== sent) return;
  if (answer.state) {
    const moved = state.page && state.page !== answer.state.page;
    ({ state, link } = answer);
    history[moved && current.command !== "link" ? "pushState" : "replaceState"](null, "", link + theme());
    draw(answer.regions);
    if (moved) window.scrollTo(0, 0);
    current.after();
  }
  if (answer.error || answer.message || !current.args.poll) say(answer.error || answer.message, Boolean(answer.error));
  if (answer.download) download(answer.download);
  if (answer.waiting) pollTimer = setTimeout(() => send("set", { poll: true }), 500);
  sendNext();
});

document.addEventListener("cortex-failure", () => {
  say("The server's queue is full, or it cannot be reached. Nothing was lost; try again in a moment.", true);
  waitingCommands.length = 0;
  sendNext();
});

function theme() {
  const chosen = new URLSearchParams(location.search).get("__theme");
  return chosen ? `&__theme=${encodeURIComponent(chosen)}` : "";
}

function draw(regions) {
  const restoreFocus = rememberFocus();
  const open = [...page.querySelectorAll("details[id][open]")].map((details) => details.id);
  const names = regions.map(([name]) => name);
  for (const region of [...page.children].filter((child) => !names.includes(child.dataset.region))) {
    drawn.delete(region.dataset.region);
    fill(region, "");
    region.remove();
  }
  regions.forEach(([name, html], k) => {
    if (page.children[k]?.dataset.region !== name) {
      page.insertBefore(document.createElement("div"), page.children[k] ?? null).dataset.region = name;
    }
    if (drawn.get(name) !== html) fill(page.children[k], html);
    drawn.set(name, html);
  });
  open.forEach((id) => document.getElementById(id)?.setAttribute("open", ""));
  restoreFocus();
  showLink();
  announce();
}

const tabStops = (root) =>
  [...(root?.querySelectorAll("button, input, select, textarea, summary, [tabindex]") ?? [])].filter(
    (control) => control.tabIndex >= 0 && !control.disabled && control.offsetParent,
  );

// Redrawing destroys the focused control. Focus goes to its successor: by id, else by place, else the page's start.
function rememberFocus() {
  const active = document.activeElement;
  const region = active?.closest("[data-region]");
  const place = tabStops(region).indexOf(active);
  const typed = active?.matches("[type=search]") && { value: active.value, at: active.selectionStart };
  return () => {
    if (!region || active.isConnected) return;
    const stops = tabStops(region);
    const twin = tabStops(page).find((control) => active.id && control.id === active.id);
    const next = twin ?? stops[Math.min(place, stops.length - 1)] ?? tabStops(page.children[1])[0];
    next?.focus({ preventScroll: true });
    if (twin && typed) Object.assign(twin, { value: typed.value }).setSelectionRange(typed.at, typed.at);
  };
}

// For screen readers, which would not notice that stepping has changed the captions.
function announce() {
  const cards = [...page.querySelectorAll("[data-region=viewer] .caption:has(.text)")];
  const text = cards.map((card) => `${card.querySelector("h3").textContent}: ${card.querySelector(".text").textContent}.`);
  const news = element.querySelector("#cortex-news");
  if (news.textContent !== text.join(" ")) news.textContent = text.join(" ");
}

function fill(region, html) {
  region.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
  region.innerHTML = html;
  for (const root of region.querySelectorAll(".viewer")) {
    new Viewer(root, region.dataset.region === "viewer" ? rememberChoice : undefined);
  }
  const strip = region.querySelector(".thumbnails");
  if (strip) strip.scrollLeft = (strip.querySelector("[aria-current]")?.offsetLeft ?? 0) - strip.clientWidth / 2;
  if (region.querySelector("[data-figure]")) loadPlotly().then(() => drawCharts(region, showPairs), chartsFailed);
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

function showPairs(selection) {
  send("select", selection, () => {
    const heading = document.getElementById("pairs");
    heading?.focus({ preventScroll: true });
    heading?.scrollIntoView({ behavior: "smooth" });
  });
}

// Selecting a sentence needs no answer from the server, but the link should restore it.
function rememberChoice({ sentence = "" }) {
  state.sentence = sentence;
  const query = new URLSearchParams(link);
  sentence ? query.set("sentence", sentence) : query.delete("sentence");
  link = `?${query}`;
  history.replaceState(null, "", link + theme());
  showLink();
}

function showLink() {
  page.querySelectorAll("[data-link]").forEach((input) => (input.value = location.origin + location.pathname + link));
}

function download({ name, data }) {
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

async function sendFiles(files, command, args) {
  const large = files.find((file) => file.size > SETTINGS.maxUploadMb * 2 ** 20);
  if (large) return say(`${large.name}: is larger than the upload limit of ${SETTINGS.maxUploadMb} MB.`, true);
  page.setAttribute("aria-busy", true);
  try {
    const uploads = await Promise.all(files.map((file) => upload(file)));
    send(command, { ...args, paths: uploads.map(({ path }) => path) });
  } catch (error) {
    page.setAttribute("aria-busy", false);
    say(`${files[0].name}: could not be uploaded (${error.message}). Try again.`, true);
  }
}

const argumentsOf = (control) => JSON.parse(control.dataset.args ?? "{}");

page.addEventListener("click", (event) => {
  page.querySelectorAll(".menu[open]").forEach((menu) => menu.contains(event.target) || menu.removeAttribute("open"));
  const control = event.target.closest("button[data-do], button[data-pick], button[data-copy]");
  if (!control) return;
  const { do: command, pick, copy, reveal } = control.dataset;
  if (pick) document.getElementById(pick).click();
  else if (copy) {
    document.getElementById(copy).select();
    say(document.execCommand("copy") ? "Copied the link." : "Copy the selected link.");
  } else if (command === "select" && state.page === "overview") showPairs(argumentsOf(control));
  else send(command, argumentsOf(control), () => reveal && revealPanel());
});

function revealPanel() {
  (page.querySelector("#again") ?? page.querySelector(".panel"))?.scrollIntoView({ behavior: "smooth", block: "nearest" });
}

page.addEventListener("change", ({ target }) => {
  if (!target.dataset.do || target.type === "search") return;
  if (target.type === "file") {
    if (target.files.length) sendFiles([...target.files], target.dataset.do, argumentsOf(target));
    target.value = "";
  } else send(target.dataset.do, target.name ? { [target.name]: target.value } : argumentsOf(target));
});

let searchTimer;
page.addEventListener("input", ({ target }) => {
  if (target.type !== "search") return;
  clearTimeout(searchTimer);
  searchTimer = setTimeout(() => send("narrow", { search: target.value }), 120);
});

page.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  send(form.dataset.do, Object.fromEntries(new FormData(form, event.submitter)), () => form.closest(".panel") && revealPanel());
});

// A note is saved when its field is left, so that stepping to the next pair cannot lose it.
page.addEventListener("focusout", ({ target, relatedTarget }) => {
  const form = target.closest("form[data-do=note]");
  const edited = form && [...form.elements].some((field) => field.value !== (field.defaultValue ?? field.value));
  if (edited && !form.contains(relatedTarget)) send("note", Object.fromEntries(new FormData(form)));
});

function dismiss() {
  say("");
  const menu = page.querySelector(".menu[open]");
  menu?.removeAttribute("open");
  menu?.querySelector("summary").focus();
}

toast.addEventListener("click", () => getSelection().isCollapsed && say(""));

page.addEventListener("focusin", ({ target }) => {
  page.querySelectorAll(".menu[open]").forEach((menu) => menu.contains(target) || menu.removeAttribute("open"));
});

document.addEventListener("keydown", (event) => {
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (event.key === "Escape") dismiss();
  if (state.page !== "compare" || modified || event.target.matches("input, textarea, select")) return;
  if (!["ArrowLeft", "ArrowRight"].includes(event.key) || (event.repeat && current)) return;
  event.preventDefault();
  send("step", { back: event.key === "ArrowLeft" });
});

document.addEventListener("paste", (event) => {
  if (event.clipboardData.files.length && !event.target.matches?.("input, textarea")) {
    sendFiles([...event.clipboardData.files], "images", {});
  }
});
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.addEventListener("drop", (event) => {
  const files = [...event.dataTransfer.files];
  if (!files.length) return;
  event.preventDefault();
  if (/\.(jsonl?|[ct]sv|txt)$/i.test(files[0].name)) sendFiles(files, "predictions", {});
  else sendFiles(files, "images", { side: event.target.closest?.(".pane")?.dataset.side });
});

// With the cover panel open, dragging over an image draws the region.
page.addEventListener("pointerdown", (start) => {
  const picture = start.target.closest(".covering .picture");
  if (!picture) return;
  const box = picture.getBoundingClientRect();
  const clamp = (share) => Math.round(100 * Math.min(1, Math.max(0, share)));
  const edges = ({ clientX, clientY }) => {
    const [left, right] = [start.clientX, clientX].map((x) => clamp((x - box.left) / box.width)).sort((a, b) => a - b);
    const [top, bottom] = [start.clientY, clientY].map((y) => clamp((y - box.top) / box.height)).sort((a, b) => a - b);
    return { left, top, right, bottom };
  };
  const outline = picture.appendChild(Object.assign(document.createElement("div"), { className: "cover-box" }));
  picture.setPointerCapture(start.pointerId);
  picture.onpointermove = (event) => {
    const { left, top, right, bottom } = edges(event);
    outline.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
  };
  picture.onpointerup = (event) => {
    picture.onpointermove = picture.onpointerup = null;
    outline.remove();
    const region = edges(event);
    const side = picture.closest(".pane").dataset.side;
    if (region.right > region.left && region.bottom > region.top) send("cover", { ...region, side }, revealPanel);
  };
});

window.addEventListener("popstate", () => send("link", { query: location.search }));
send("link", { query: location.search });
