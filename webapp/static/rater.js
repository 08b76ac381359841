// The rater's page. The server keeps every choice; this browser remembers only the rater's name.

const KEYS = { 1: "first", 2: "second", 3: "tie" };
const NAME_KEY = `rater ${location.pathname.split("/").pop()}`;
const DOUBLE_TAP_MS = 250; // a second tap within this time was meant for the pair before
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

let shown = null; // the server's last answer
let shownAt = 0;
let busy = false;

// A browser may forbid storage. The rater then types their name again after a reload.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function showError(text) {
  byId("error").textContent = text;
  byId("error").hidden = !text;
}

function showScreen(id) {
  for (const screen of all(".screen")) screen.hidden = screen.id !== id;
  const isRating = id === "pair" || id === "done";
  document.querySelector("footer").hidden = byId("progress").hidden = !isRating;
  byId(id).querySelector("input")?.focus();
}

// The server's answer, or null once the page says what went wrong.
async function ask(step) {
  if (busy) return null;
  busy = true;
  document.body.setAttribute("aria-busy", true);
  try {
    const response = await fetch(location.pathname, { method: "POST", body: JSON.stringify(step) });
    const answer = await response.json();
    showError(response.ok || response.status === 401 ? "" : answer.error);
    if (response.status === 401) showScreen("login");
    return response.ok ? answer : null;
  } catch {
    const lost = step.choice ? " Your last choice may not be saved: choose again." : " Try again soon.";
    showError(`The server does not answer.${lost}`);
    return null;
  } finally {
    busy = false;
    document.body.setAttribute("aria-busy", false);
  }
}

function draw(answer) {
  if (!answer) return;
  shown = answer;
  shownAt = performance.now();
  withStorage((storage) => storage.setItem(NAME_KEY, answer.rater));
  const isDone = answer.position === answer.total;
  byId("progress").textContent = isDone ? "" : `Pair ${answer.position + 1} of ${answer.total}`;
  byId("rater").textContent = `Rating as ${answer.rater}`;
  byId("back").disabled = answer.position === 0;
  byId("question").hidden = !answer.images;
  byId("skip").hidden = !answer.problem;
  showError(answer.problem ?? "");
  answer.images?.forEach((uri, k) => (all("img")[k].src = uri));
  answer.captions?.forEach((text, k) => (all(".caption")[k].textContent = text.trim() || "(no caption)"));
  for (const button of all("[data-choice]")) button.setAttribute("aria-pressed", button.dataset.choice === answer.choice);
  document.activeElement.blur(); // or the focus ring would seem to suggest the last choice
  showScreen(isDone ? "done" : "pair");
  scrollTo(0, 0);
}

async function choose(choice) {
  if (byId("pair").hidden || !shown.images) return;
  draw(await ask({ rater: shown.rater, position: shown.position, choice }));
}

async function goTo(position) {
  draw(await ask({ rater: shown.rater, position }));
}

async function resume() {
  const rater = shown?.rater ?? withStorage((storage) => storage.getItem(NAME_KEY));
  if (rater) draw(await ask({ rater }));
  else showScreen("welcome");
}

byId("welcome").addEventListener("submit", async (event) => {
  event.preventDefault();
  const answer = await ask({ rater: byId("name").value });
  if (!answer?.rated) return draw(answer);
  byId("known-text").textContent = `Someone called ${answer.rater} has rated ${answer.rated} of ${answer.total} pairs.`;
  byId("continue").onclick = () => draw(answer);
  showScreen("known");
});

byId("login").addEventListener("submit", async (event) => {
  event.preventDefault();
  const response = await fetch("../login", { method: "POST", body: new FormData(event.target) }).catch(() => null);
  if (!response?.ok) return showError(response ? "That user or password is wrong." : "The server does not answer.");
  showError("");
  if (byId("name").value && !shown) byId("welcome").requestSubmit();
  else resume();
});

for (const button of all(".new-rater")) {
  button.addEventListener("click", () => {
    withStorage((storage) => storage.removeItem(NAME_KEY));
    shown = null;
    byId("name").value = "";
    showScreen("welcome");
  });
}

for (const button of all("[data-choice]")) {
  button.addEventListener("click", (event) => {
    const isDoubleTap = event.detail > 1 && performance.now() - shownAt < DOUBLE_TAP_MS;
    if (!isDoubleTap) choose(button.dataset.choice);
  });
}
byId("back").addEventListener("click", () => goTo(shown.position - 1));
byId("skip").addEventListener("click", () => goTo((shown.position + 1) % shown.total));

document.addEventListener("keydown", (event) => {
  const isModified = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key in KEYS && !event.repeat && !isModified && !event.target.matches("input")) choose(KEYS[event.key]);
});

resume();
