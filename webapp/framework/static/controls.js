// Turns clicks, typing, files and forms into commands. docs/the-page.md lists the data- attributes.

const DOUBLE_PRESS_MS = 300;
const TYPING_PAUSE_MS = 120;
const argumentsOf = (control) => JSON.parse(control.dataset.args ?? "{}");
const fieldsOf = (form) => [...form.querySelectorAll("[data-draft]")];
const typedInto = (form, submitter) => JSON.stringify([...new FormData(form, submitter)]);
const has = (control, mark) => control.hasAttribute(`data-${mark}`);
let lastPress = {};
let inputTimer;

// The same press again, while the first is on its way or, by key, right after it. The mouse counts its own clicks.
function isDoubled(control, event, values = "") {
  const isSame = lastPress.control === control && lastPress.values === values;
  const isSoon = !event.detail && event.timeStamp - lastPress.time < DOUBLE_PRESS_MS;
  const isOnItsWay = queue.some((request) => request.control === control);
  lastPress = { control, values, time: event.timeStamp };
  return isSame && (isSoon || isOnItsWay) && !has(control, "repeat");
}

function closePopups(except) {
  for (const popup of page.querySelectorAll("[data-popup][open]")) popup.open = popup.contains(except);
}

function sendForm(form, submitter) {
  const fields = fieldsOf(form).filter((field) => !has(field, "lasting"));
  // Stand-ins, because by the command's turn the form may be about something else.
  const copies = fields.map(({ name, dataset }) => ({ name, dataset: { ...dataset } }));
  const live = (copy, k) => (fields[k].dataset.draft === copy.dataset.draft ? fields[k] : copy);
  const values = Object.fromEntries(new FormData(form, submitter));
  const base = (copy) => [`base_${copy.name}`, drafts.get(copy)?.base ?? values[copy.name]];
  const args = has(form, "bases") ? () => ({ ...values, ...Object.fromEntries(copies.map(base)) }) : values;
  const taken = () => copies.forEach((copy, k) => drafts.sent(live(copy, k), values[copy.name]));
  send(form.dataset.do, args, { taken, control: form, typed: typedInto(form), quiet: has(form, "quiet") });
}

// When a field is left, and before any press, so that neither moving on nor an export can miss what was typed.
function autosave() {
  for (const form of page.querySelectorAll("form[data-autosave]")) {
    const isOnItsWay = queue.at(-1)?.typed === typedInto(form);
    if (!isOnItsWay && fieldsOf(form).some((field) => drafts.isUnsent(field))) sendForm(form);
  }
}

// Uploads them, and sends the command with their `paths` on the server.
async function sendFiles(files, command, args = {}, options = {}) {
  const limit = SETTINGS.maxUploadMb;
  const paths = [];
  const faults = [];
  page.setAttribute("aria-busy", true);
  for (const file of files) {
    if (file.size > limit * 2 ** 20) faults.push(`${file.name}: is larger than the upload limit of ${limit} MB.`);
    else {
      // A file that the browser cannot read, such as a folder, would never get through.
      const readable = await file.slice(0, 1).arrayBuffer().then(() => true, () => false);
      if (readable) paths.push((await retry(() => upload(file))).path);
      else faults.push(`${file.name}: cannot be read.`);
    }
  }
  if (paths.length) return send(command, { ...args, paths }, { ...options, faults });
  showBusy();
  say(faults.join(" "), true);
}

// The brief fields of its form go along while they can be seen, and count for this upload only.
function sendChosenFiles(input) {
  const fields = input.form ? fieldsOf(input.form).filter((field) => isBrief(field) && field.checkVisibility()) : [];
  const args = { ...argumentsOf(input), ...Object.fromEntries(fields.map((field) => [field.name, field.value])) };
  if (input.files.length) sendFiles([...input.files], input.dataset.do, args, { taken: forgetBriefDrafts });
  input.value = "";
}

function press(button, event) {
  const { do: command, pick, copy } = button.dataset;
  if (pick) return document.getElementById(pick).click();
  if (copy) {
    document.getElementById(copy).select();
    return say(document.execCommand("copy") ? "Copied the link." : "Copy the selected link.");
  }
  if (isDoubled(button, event)) return;
  if (button.closest("[data-popup]")) {
    button.closest("[data-popup]").querySelector("summary").focus();
    closePopups(null);
  }
  autosave();
  const typed = has(button, "with-fields") ? Object.fromEntries(new FormData(button.form)) : {};
  if (has(button, "discard")) fieldsOf(button.form).forEach((field) => drafts.put(field, null));
  send(command, { ...typed, ...argumentsOf(button) }, { control: button, quiet: has(button, "quiet") });
}

page.addEventListener("click", (event) => {
  const control = event.target.closest("button, label:has([type=checkbox][data-do])");
  // By the second click of a double click, another control may lie under the mouse.
  if (control && event.detail > 1 && !has(control, "repeat")) return event.preventDefault();
  closePopups(event.target);
  if (control?.matches("[data-do], [data-pick], [data-copy]")) press(control, event);
});

page.addEventListener("change", ({ target }) => {
  if (!target.dataset.do || target.dataset.draft) return;
  if (target.type === "file") return sendChosenFiles(target);
  const value = target.name && { [target.name]: target.value };
  send(target.dataset.do, { ...argumentsOf(target), ...value }, { control: target });
});

page.addEventListener("input", ({ target }) => {
  touch(target);
  if (!target.dataset.draft) return;
  drafts.typed(target);
  markUnsentForms();
  if (!target.dataset.do) return;
  const { name, value, dataset } = target;
  const options = { control: target, quiet: Boolean(place[name]), taken: () => drafts.sent(target, value) };
  clearTimeout(inputTimer);
  inputTimer = setTimeout(() => send(dataset.do, { [name]: value }, options), TYPING_PAUSE_MS);
});

page.addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (form.dataset.do && !isDoubled(form, event, typedInto(form, submitter))) sendForm(form, submitter);
});

page.addEventListener("focusout", ({ target, relatedTarget }) => {
  const toItsButton = relatedTarget?.type === "submit" && relatedTarget.form === target.form;
  if (target.dataset.draft && !toItsButton) autosave();
});

page.addEventListener("focusin", ({ target }) => closePopups(target));

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  say("");
  page.querySelector("[data-popup][open] summary")?.focus();
  closePopups(null);
});
