// The rater's page. The server keeps every choice; this browser remembers only the rater's name.

const KEYS = { 1: "first", 2: "second", 3: "tie" };
const NAME_KEY = `rater ${location.pathname.split("/").pop()}`;
const DOUBLE_PRESS_MS = 350; // a second press within this time was meant for the pair before
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

let shown = null; // the server's last answer
let lastPress = {};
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
  withStorage((storage) => storage.setItem(NAME_KEY, answer.rater));
  const isDone = answer.position === answer.total;
  byId("progress").textContent = isDone ? "" : `Pair ${answer.position + 1} of ${answer.total}`;
  byId("rater").textContent = `Rating as ${answer.rater}`;
  byId("back").disabled = answer.position === 0;
  const lacking = `The images of ${answer.total - answer.rated} of the ${answer.total} pairs cannot be shown now.`;
  byId("left-out").textContent = answer.rated < answer.total ? `${lacking} Tell the person who sent you the link.` : "";
  answer.images?.forEach((uri, k) => (all("img")[k].src = uri));
  answer.captions?.forEach((text, k) => (all(".caption")[k].textContent = text.trim() || "(no caption)"));
  for (const button of all("[data-choice]")) button.setAttribute("aria-pressed", button.dataset.choice === answer.choice);
  document.activeElement.blur(); // or the focus ring would seem to suggest the last choice
  showScreen(isDone ? "done" : "pair");
  scrollTo(0, 0);
}

async function choose(choice, event) {
  const isRepeat = choice === lastPress.choice || event.detail > 1;
  const isDouble = isRepeat && event.timeStamp - lastPress.time < DOUBLE_PRESS_MS;
  if (byId("pair").hidden || isDouble) return;
  lastPress = { choice, time: event.timeStamp };
  draw(await ask({ rater: shown.rater, position: shown.position, choice }));
}

async function resume() {
  const rater = shown?.rater ?? withStorage((storage) => storage.getItem(NAME_KEY));
  if (!rater) return showScreen("welcome");
  draw(await ask({ rater }));
  if (!byId("error").hidden && !shown) showScreen("failed");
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
  button.addEventListener("click", (event) => choose(button.dataset.choice, event));
}
byId("back").addEventListener("click", async () => draw(await ask({ rater: shown.rater, position: shown.position })));
byId("retry").addEventListener("click", resume);

document.addEventListener("keydown", (event) => {
  const isModified = event.ctrlKey || event.metaKey || event.altKey;
  if (event.repeat || isModified || event.target.matches("input")) return;
  if (event.key in KEYS) choose(KEYS[event.key], event);
});

resume();
