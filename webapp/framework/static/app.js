// The page's one loop: a control names a command, and the server answers with the new state and its HTML.
// Gradio provides `element`, `server` and `upload`.

const RETRY_MS = 1500;
const POLL_MS = 500;
const queue = []; // one at a time, so that each sees the state that the last one left
let place = {};
let link = "";
let chosenSince = null; // a sentence, word or map chosen while a request was in flight
let pollTimer;

// `args` may be a function, to be read when the command's turn comes. Of `options`, `taken` is called when the
// server has carried it out, `after` when the page is drawn, and `quiet` commands add no step to the history.
function send(command, args = {}, options = {}) {
  queue.push({ command, args, ...options });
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
async function insist(attempt) {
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
  const { command, args, taken, after, poll } = request;
  let owned, values;
  const answer = await insist(async () => {
    owned = belongings();
    values = typeof args === "function" ? args() : args;
    chosenSince = null;
    const state = { ...place, ...owned };
    const answered = await server.answer(JSON.stringify({ visitor, tab, state, command, arguments: values }));
    return answered && ("done" in answered || answered.busy) ? answered : null;
  });
  if (answer.done) taken?.(values);
  if (answer.state) {
    keepBelongings(owned, answer.state);
    show(answer, request);
    after?.();
  }
  if (answer.error || answer.message || !poll) {
    say([answer.error, answer.message].join(" ").trim(), Boolean(answer.error));
  }
  if (answer.download) download(answer.download);
  clearTimeout(pollTimer);
  if (answer.waiting) pollTimer = setTimeout(refresh, POLL_MS);
}

function refresh() {
  if (!queue.length) send("go", {}, { poll: true, quiet: true });
}

function show(answer, { quiet, command }) {
  const old = place;
  const moved = answer.link !== link;
  const stayed = ["pair", "own", "swapped", "page"].every((key) => old[key] === answer.state[key]);
  place = Object.fromEntries(Object.entries(answer.state).filter(([key]) => !SETTINGS.belongings.includes(key)));
  // After Back, the address is already that of the next command.
  if (!queue.slice(1).some((later) => later.command === "follow_link")) {
    if (moved && !quiet) {
      history.replaceState({ scroll: scrollY }, "");
      history.pushState(null, "");
    }
    showLink(answer.link);
  }
  if (!stayed) forgetTyping("pair");
  draw(answer.regions);
  showLinkFields();
  if (chosenSince && stayed) {
    rememberChoice(chosenSince);
    page.querySelector("[data-region=viewer] .viewer")?.viewer.start(chosenSince);
  }
  if (old.page && old.page !== place.page && command !== "follow_link") page.firstChild.scrollIntoView();
  revealSelection();
}

// Those fields then follow the state again.
function forgetTyping(...kinds) {
  drafts.discard(...kinds);
  for (const field of page.querySelectorAll("[data-draft]")) {
    if (kinds.includes(field.dataset.draft.split(" ")[0])) touched.add(field.closest("[data-region]").dataset.region);
  }
}

// A new selection on Overview comes into view, also one that a link made, whose list may arrive some polls later.
let revealedSelection;
function revealSelection() {
  const heading = page.querySelector("#pairs");
  const selection = heading?.dataset.selection;
  const filtering = heading?.closest("[data-region]").contains(document.activeElement);
  if (selection && selection !== revealedSelection && !filtering) heading.scrollIntoView({ block: "nearest" });
  revealedSelection = selection;
}

function showLink(next) {
  const theme = new URLSearchParams(location.search).get("__theme");
  link = next;
  if (isFramed) framedPlace.set(link);
  history.replaceState(history.state, "", link + (theme ? `&__theme=${encodeURIComponent(theme)}` : ""));
}

function showLinkFields() {
  page.querySelectorAll("[data-link]").forEach((input) => (input.value = location.origin + location.pathname + link));
  page.querySelectorAll("[data-address]").forEach((input) => (input.value = new URL(input.dataset.address, location.href)));
}

// Choosing a sentence, word or map needs no answer from the server, but links and figures should have it.
function rememberChoice(choice) {
  const query = new URLSearchParams(link);
  for (const key of ["sentence", "word", "map"]) {
    place[key] = choice[key] ?? (key === "map" ? place.map : "");
    place[key] ? query.set(key, place[key]) : query.delete(key);
  }
  chosenSince = choice;
  touched.add("viewer");
  showLink(`?${query}`);
  showLinkFields();
}

function download({ name, data }) {
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function goBackOrForward() {
  const scroll = history.state?.scroll;
  clearTimeout(inputTimer);
  const taken = () => forgetTyping("search", "pair", "strength", "cover");
  send("follow_link", { query: location.search }, { quiet: true, taken, after: () => scroll && scrollTo(0, scroll) });
}

function start() {
  const query = (isFramed && framedPlace.get()) || location.search;
  const after = () => {
    saveNote(); // one that was being typed when the page was reloaded
    revealPanel();
  };
  send("follow_link", { query }, { quiet: true, after });
}

window.addEventListener("popstate", goBackOrForward);
// Another tab may have starred a pair or saved a note.
document.addEventListener("visibilitychange", () => document.hidden || refresh());
window.addEventListener("storage", ({ key }) => SETTINGS.belongings.some((name) => key?.endsWith(name)) && refresh());
start();
