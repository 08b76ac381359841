// The page's one loop: a control names a command, and the server answers with the new state and its HTML.
// Gradio provides `element`, `server` and `upload`.

const RETRY_MS = 1500;
const POLL_MS = 500;
// Reloading the page around a frame resets the frame's address, so the tab remembers where each address led.
const FRAMED_PLACE = `place ${location.search}`;
const queue = []; // one at a time, so that each sees the state that the last one left
let place = {}; // the fields of the link
let link = "";
let placedSince = null; // fields that a script set while a request was on its way
let viewToRestore = null; // after Back, until the page waits for nothing more
let pollTimer;

// `args` may be a function, to be read when the command's turn comes. Of `options`, `taken` is called when the
// server has carried it out, `control` is what was pressed, and `quiet` commands add no step to the history.
function send(command, args = {}, options = {}) {
  const press = ["go", "follow_link"].includes(command) ? "" : randomKey(); // by which the server runs it only once
  queue.push({ command, args, press, ...options });
  showBusy();
  if (queue.length === 1) sendAll();
}

function showBusy() {
  page.setAttribute("aria-busy", queue.some((request) => !request.poll));
  if (isFramed) keepMessagesInView();
}

async function sendAll() {
  clearTimeout(pollTimer);
  while (queue.length) {
    try {
      await exchange(queue[0]);
    } finally {
      queue.shift();
      showBusy();
    }
  }
}

// Tries until the server is there again, so that no command is lost with the network.
async function retry(attempt) {
  for (let failed = false; ; failed = true) {
    const result = await attempt().catch(() => null);
    if (result && !result.busy) {
      if (failed) say("");
      return result;
    }
    if (result) say("The server is busy. Trying again…", true);
    else await explainNoAnswer();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

async function exchange(request) {
  const { command, args, press, taken, poll, faults = [] } = request;
  let data;
  const answer = await retry(async () => {
    data = browserData();
    placedSince = null;
    const values = typeof args === "function" ? args() : args;
    const sent = { visitor, tab, press, state: { ...place, ...data }, command, arguments: values };
    const answered = await server.answer(JSON.stringify(sent));
    return answered && ("done" in answered || answered.busy) ? answered : null;
  });
  if (answer.done) taken?.();
  if (answer.state) {
    keepBrowserData(data, answer.state);
    show(answer, request);
  }
  const error = [...faults, answer.error].join(" ").trim();
  if (error || answer.message || !poll) say(`${error} ${answer.message}`.trim(), Boolean(error));
  if (answer.undo) addToMessage("Undo", "undo-that", () => send("undo"));
  if (answer.download) download(answer.download);
  clearTimeout(pollTimer);
  if (answer.waiting) pollTimer = setTimeout(refresh, POLL_MS);
}

function refresh() {
  if (!queue.length) send("go", {}, { poll: true, quiet: true });
}

function show(answer, { quiet, command, control, poll }) {
  const old = place;
  const placed = placedSince;
  place = Object.fromEntries(Object.entries(answer.state).filter(([name]) => !SETTINGS.stored.includes(name)));
  // After Back, the address is already that of the next command.
  if (!queue.slice(1).some((later) => later.command === "follow_link")) {
    if (answer.link !== link && !quiet) {
      history.replaceState(currentView(), "");
      history.pushState(null, "");
    }
    showLink(answer.link);
  }
  const isLink = command === "follow_link";
  if (isLink || old.page !== place.page) forgetBriefDrafts();
  draw(answer.regions);
  showLinkFields();
  if (old.page && old.page !== place.page && !isLink) page.firstChild.scrollIntoView();
  emit("shown", { old, command, control, placed });
  if (viewToRestore && (isLink || poll)) restoreView(viewToRestore);
  if (!answer.waiting || !(isLink || poll)) viewToRestore = null;
}

// Changes fields of the link without asking the server.
function setPlace(values) {
  const query = new URLSearchParams(link);
  for (const [name, value] of Object.entries(values)) value ? query.set(name, value) : query.delete(name);
  Object.assign(place, values);
  placedSince = { ...placedSince, ...values };
  showLink(`?${query}`);
  showLinkFields();
}

function showLink(next) {
  const theme = new URLSearchParams(location.search).get("__theme");
  link = next;
  if (isFramed) storedInTab.set(FRAMED_PLACE, link);
  history.replaceState(history.state, "", link + (theme ? `&__theme=${encodeURIComponent(theme)}` : ""));
}

function showLinkFields() {
  page.querySelectorAll("[data-link]").forEach((input) => (input.value = location.origin + location.pathname + link));
  page.querySelectorAll("[data-address]").forEach((input) => (input.value = new URL(input.dataset.address, location.href)));
}

// What Back restores besides the link: how far the window and each list with an id were scrolled, and the focus.
function currentView() {
  const lists = [...page.querySelectorAll("[id]")].filter((list) => list.scrollTop);
  return { scroll: scrollY, lists: lists.map((list) => [list.id, list.scrollTop]), focus: document.activeElement?.id };
}

function restoreView({ scroll, lists = [], focus }) {
  for (const [id, top] of lists) document.getElementById(id)?.scrollTo(0, top);
  if (focus) document.getElementById(focus)?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}

function download({ name, data }) {
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function goBackOrForward() {
  const view = history.state;
  clearTimeout(inputTimer);
  autosave();
  send("follow_link", { query: location.search }, { quiet: true, taken: () => (viewToRestore = view) });
}

function start() {
  window.addEventListener("popstate", goBackOrForward);
  // Another tab may have changed what the browser or the server keeps.
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  window.addEventListener("storage", ({ key }) => SETTINGS.stored.some((name) => key?.endsWith(name)) && refresh());
  on("shown", ({ old }) => old.page || autosave()); // what was being typed when the page was reloaded
  send("follow_link", { query: (isFramed && storedInTab.get(FRAMED_PLACE)) || location.search }, { quiet: true });
}
