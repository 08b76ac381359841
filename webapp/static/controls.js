// Turns clicks, keys, drops and forms into commands. A control names its command in data-do.

const argumentsOf = (control) => JSON.parse(control.dataset.args ?? "{}");
const fieldsOf = (form) => [...form.querySelectorAll("[data-draft]")];

function showPairs(selection) {
  const after = () => {
    const heading = document.getElementById("pairs");
    heading?.focus({ preventScroll: true });
    heading?.scrollIntoView({ behavior: "smooth" });
  };
  send("select", selection, { after, taken: () => briefDrafts.delete("search") });
}

function revealPanel() {
  (page.querySelector("#again") ?? page.querySelector(".panel"))?.scrollIntoView({ behavior: "smooth", block: "nearest" });
}

function sendForm(form, submitter) {
  const [command, fields] = [form.dataset.do, fieldsOf(form).filter((field) => !field.dataset.draft.startsWith("choice"))];
  // Stand-ins, because by the command's turn the form may show another pair.
  const copies = fields.map(({ name, dataset }) => ({ name, dataset: { ...dataset } }));
  const values = Object.fromEntries(new FormData(form, submitter));
  const bases = () => Object.fromEntries(copies.map((copy) => [`base_${copy.name}`, drafts.get(copy)?.base ?? values[copy.name]]));
  const live = (copy, k) => (fields[k].dataset.draft === copy.dataset.draft ? fields[k] : copy);
  const taken = () => copies.forEach((copy, k) => drafts.sent(live(copy, k), values[copy.name]));
  if (command === "save_note") send(command, () => ({ ...values, ...bases() }), { taken, quiet: true });
  else send(command, values, { taken, after: () => form.closest(".panel") && command !== "export_figure" && revealPanel() });
}

// A note is saved when a field of it is left, so that neither stepping on nor exporting can miss it.
function saveNote() {
  const form = page.querySelector("form[data-do=save_note]");
  const unsaved = (field) => drafts.get(field) && drafts.get(field).value !== drafts.get(field).base;
  if (form && fieldsOf(form).some(unsaved)) sendForm(form);
}

async function sendFiles(files, command, args) {
  const [limit, paths] = [SETTINGS.maxUploadMb, []];
  const faults = [];
  page.setAttribute("aria-busy", true);
  for (const file of files) {
    if (file.size > limit * 2 ** 20) faults.push(`${file.name}: is larger than the upload limit of ${limit} MB.`);
    else {
      // A file that the browser cannot read, such as a folder, would never get through.
      const readable = await file.slice(0, 1).arrayBuffer().then(() => true, () => false);
      if (readable) paths.push((await insist(() => upload(file))).path);
      else faults.push(`${file.name}: cannot be read.`);
    }
  }
  const complain = () => faults.length && setTimeout(() => say(faults.join(" "), true));
  if (paths.length) return send(command, { ...args, paths }, { after: complain });
  page.setAttribute("aria-busy", false);
  complain();
}

page.addEventListener("click", (event) => {
  page.querySelectorAll(".menu[open]").forEach((menu) => menu.contains(event.target) || menu.removeAttribute("open"));
  const control = event.target.closest("button[data-do], button[data-pick], button[data-copy]");
  if (!control) return;
  if (control.dataset.do === "open_photo") control.closest(".menu").open = false;
  const { do: command, pick, copy } = control.dataset;
  if (pick) return document.getElementById(pick).click();
  if (copy) {
    document.getElementById(copy).select();
    return say(document.execCommand("copy") ? "Copied the link." : "Copy the selected link.");
  }
  if (command === "select" && place.page === "overview") return showPairs(argumentsOf(control));
  if (command === "export_notes") saveNote();
  if ("discard" in control.dataset) fieldsOf(control.form).forEach((field) => drafts.put(field, null));
  const options = { quiet: command === "step", after: () => "reveal" in control.dataset && revealPanel() };
  send(command, argumentsOf(control), options);
});

page.addEventListener("change", ({ target }) => {
  if (!target.dataset.do || target.dataset.draft) return;
  if (target.type === "file") {
    const typed = target.dataset.do === "load_predictions" && target.form ? Object.fromEntries(new FormData(target.form)) : {};
    if (target.files.length) sendFiles([...target.files], target.dataset.do, { ...typed, ...argumentsOf(target) });
    target.value = "";
  } else send(target.dataset.do, target.name ? { [target.name]: target.value } : argumentsOf(target));
});

// The search box and the slider are sent as they change.
let inputTimer;
page.addEventListener("input", ({ target }) => {
  touched.add(target.closest("[data-region]").dataset.region);
  if (target.id === "wipe") placeWipe();
  if (!target.dataset.draft) return;
  drafts.typed(target);
  if (!target.dataset.do) return;
  const { name, value, dataset } = target;
  const options = { quiet: Boolean(place[name]), taken: () => drafts.sent(target, value) };
  clearTimeout(inputTimer);
  inputTimer = setTimeout(() => send(dataset.do, { [name]: value }, options), 120);
});

page.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.dataset.do) sendForm(event.target, event.submitter);
});

page.addEventListener("focusout", ({ target, relatedTarget }) => {
  if (target.closest("form[data-do=save_note]") && target.dataset.draft && relatedTarget?.id !== "save-note") saveNote();
});

page.addEventListener("focusin", ({ target }) => {
  page.querySelectorAll(".menu[open]").forEach((menu) => menu.contains(target) || menu.removeAttribute("open"));
});

toast.addEventListener("click", () => getSelection().isCollapsed && say(""));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    say("");
    const menu = page.querySelector(".menu[open]");
    menu?.removeAttribute("open");
    menu?.querySelector("summary").focus();
  }
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (place.page !== "compare" || modified || event.defaultPrevented || event.target.matches("input, textarea, select")) return;
  if (!["ArrowLeft", "ArrowRight"].includes(event.key) || (event.repeat && queue.length)) return;
  event.preventDefault();
  send("step", { back: event.key === "ArrowLeft" }, { quiet: true });
});

document.addEventListener("paste", (event) => {
  if (event.clipboardData.files.length && !event.target.matches?.("input, textarea")) {
    sendFiles([...event.clipboardData.files], "add_images", {});
  }
});
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
document.addEventListener("drop", (event) => {
  const files = [...event.dataTransfer.files];
  if (!files.length) return;
  event.preventDefault();
  if (/\.(jsonl?|[ct]sv|txt|parquet)$/i.test(files[0].name)) sendFiles(files, "load_predictions", {});
  else sendFiles(files, "add_images", { side: event.target.closest?.(".pane")?.dataset.side ?? null });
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
  const outline = picture.appendChild(Object.assign(document.createElement("div"), { className: "outline" }));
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
    if (region.right > region.left && region.bottom > region.top) send("cover_region", { ...region, side }, { after: revealPanel });
  };
});
