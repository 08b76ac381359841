// Turns clicks, keys, drops and forms into commands. A control names its command in data-do.

const ROOM_FOR_RESULT = 120; // pixels by which a tool's result will push the images down
const argumentsOf = (control) => JSON.parse(control.dataset.args ?? "{}");
const fieldsOf = (form) => [...form.querySelectorAll("[data-draft]")];

function showPairs(selection) {
  const after = () => {
    const heading = document.getElementById("pairs");
    heading?.focus({ preventScroll: true });
    heading?.scrollIntoView({ block: "nearest" });
  };
  send("select", selection, { after, taken: () => briefDrafts.delete("search") });
}

// A tool and its result come into view together, as far as the window allows.
async function revealPanel() {
  const { top, bottom } = await visiblePart();
  const panel = page.querySelector(".panel");
  if (!panel) return;
  const tools = page.querySelector("#tools");
  const altersImages = page.querySelector(".what-if, .covering, #strength");
  const room = altersImages && !page.querySelector("#again") ? ROOM_FOR_RESULT : 0;
  const end = (altersImages ? page.querySelector(".panes") : panel).getBoundingClientRect().bottom + room;
  if (tools.getBoundingClientRect().top < top || end > bottom) tools.scrollIntoView();
  page.querySelector("#diagnosis, #again")?.scrollIntoView({ block: "nearest" });
}

function closePopups(except) {
  for (const popup of page.querySelectorAll("[data-popup][open]")) popup.open = popup.contains(except);
}

function sendForm(form, submitter) {
  const command = form.dataset.do;
  const fields = fieldsOf(form).filter((field) => !field.dataset.draft.startsWith("choice"));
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
  if (form && fieldsOf(form).some((field) => drafts.isUnsent(field))) sendForm(form);
}

// Column names count only while they can be seen, and for one upload.
function sendPredictions(files, form) {
  const named = form?.querySelector("details[open]") ? Object.fromEntries(new FormData(form)) : {};
  sendFiles(files, "load_predictions", named, () => forgetTyping("id-field", "caption-field"));
}

async function sendFiles(files, command, args, taken) {
  const limit = SETTINGS.maxUploadMb;
  const paths = [];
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
  if (paths.length) return send(command, { ...args, paths }, { taken, after: complain });
  showBusy();
  complain();
}

page.addEventListener("click", (event) => {
  closePopups(event.target);
  const control = event.target.closest("button[data-do], button[data-pick], button[data-copy]");
  if (!control) return;
  if (control.dataset.do && control.closest("[data-popup]")) {
    control.closest("[data-popup]").querySelector("summary").focus();
    closePopups(null);
  }
  const { do: command, pick, copy } = control.dataset;
  if (pick) return document.getElementById(pick).click();
  if (copy) {
    document.getElementById(copy).select();
    return say(document.execCommand("copy") ? "Copied the link." : "Copy the selected link.");
  }
  if (command === "select" && place.page === "overview") return showPairs(argumentsOf(control));
  if (command === "export_notes") saveNote();
  if ("discard" in control.dataset) fieldsOf(control.form).forEach((field) => drafts.put(field, null));
  const after = "reveal" in control.dataset ? revealPanel : undefined;
  send(command, argumentsOf(control), { quiet: command === "step", after });
});

page.addEventListener("change", ({ target }) => {
  if (!target.dataset.do || target.dataset.draft) return;
  if (target.type === "file") {
    const files = [...target.files];
    if (files.length && target.dataset.do === "load_predictions") sendPredictions(files, target.form);
    else if (files.length) sendFiles(files, target.dataset.do, argumentsOf(target));
    target.value = "";
  } else send(target.dataset.do, { ...argumentsOf(target), ...(target.name && { [target.name]: target.value }) });
});

// The search box and the slider are sent as they change.
const TYPING_PAUSE_MS = 120;
let inputTimer;
page.addEventListener("input", ({ target }) => {
  touched.add(target.closest("[data-region]").dataset.region);
  if (target.id === "wipe") placeWipe();
  if (!target.dataset.draft) return;
  drafts.typed(target);
  markUnsentForms();
  if (!target.dataset.do) return;
  const { name, value, dataset } = target;
  const options = { quiet: Boolean(place[name]), taken: () => drafts.sent(target, value) };
  clearTimeout(inputTimer);
  inputTimer = setTimeout(() => send(dataset.do, { [name]: value }, options), TYPING_PAUSE_MS);
});

page.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.dataset.do) sendForm(event.target, event.submitter);
});

page.addEventListener("focusout", ({ target, relatedTarget }) => {
  if (target.closest("form[data-do=save_note]") && target.dataset.draft && relatedTarget?.id !== "save-note") saveNote();
});

page.addEventListener("focusin", ({ target }) => closePopups(target));

// Where the arrow keys have a meaning of their own, or would be expected to.
const KEEPS_ARROWS = "input, textarea, select, .sentences, .caption .text, [data-popup][open]";

function onArrowKey(event) {
  const back = event.key === "ArrowLeft";
  const wipe = page.querySelector("#wipe");
  if (wipe && !event.target.matches("input[type=text], input[type=range], select")) {
    event.preventDefault();
    wipe.focus({ preventScroll: true });
    wipe.stepUp(back ? -1 : 1);
    return wipe.dispatchEvent(new Event("input", { bubbles: true }));
  }
  if (event.target.closest(KEEPS_ARROWS) || (event.repeat && queue.length)) return;
  event.preventDefault();
  send("step", { back }, { quiet: true });
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    say("");
    page.querySelector("[data-popup][open] summary")?.focus();
    closePopups(null);
  }
  const modified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  const isArrow = ["ArrowLeft", "ArrowRight"].includes(event.key);
  if (isArrow && place.page === "compare" && !modified && !event.defaultPrevented) onArrowKey(event);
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
  if (/\.(jsonl?|[ct]sv|txt|parquet)$/i.test(files[0].name)) return sendPredictions(files);
  const side = sideUnder(event);
  sendFiles(files, "add_images", { side, keep_other: side !== null });
});

// One dropped image replaces the image that it falls on, or else fills the gap, or else replaces the nearer one.
function sideUnder(event) {
  const pane = event.target.closest?.(".pane") ?? page.querySelector(".pane:not(:has(img))");
  if (pane) return pane.dataset.side;
  const after = page.querySelector(".pane.after");
  if (!after) return null;
  return event.clientX < after.getBoundingClientRect().left ? "before" : "after";
}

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
