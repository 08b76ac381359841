// Brings the viewer to life, keeps the open tool in view, and steps with the arrow keys.

const ROOM_FOR_RESULT = 120; // pixels by which a tool's result will push the images down
// Where the arrow keys have a meaning of their own, or would be expected to.
const KEEPS_ARROWS = "input, textarea, select, .sentences, .caption .text, [data-popup][open]";

// Choosing a sentence, word or map needs no answer from the server, but links and figures should have it.
function rememberChoice({ sentence = "", word = "", map = place.map }) {
  setPlace({ sentence, word, map });
  touch(page.querySelector(".viewer"));
  nameShownMaps();
}

function nameShownMaps() {
  const [left, right] = ["#select-focus", "#select-beside"].map((id) => page.querySelector(id));
  if (!left) return;
  const { chosen, reader, first, beside } = page.querySelector(".viewer").viewer;
  left.value = chosen.map ?? reader;
  if (beside) right.value = chosen.map === beside ? first : beside;
  for (const option of right.options) option.disabled = option.value === left.value;
}

// A tool and its result come into view together, as far as the window allows.
async function revealPanel() {
  const { top, bottom } = await visiblePart();
  const panel = page.querySelector(".panel");
  if (!panel) return;
  const tools = page.querySelector("#tools");
  const results = panel.querySelectorAll(".rerun");
  const altersImages = results.length || panel.querySelector("[data-alters-images]");
  const room = altersImages && !results.length ? ROOM_FOR_RESULT : 0;
  const end = (altersImages ? page.querySelector(".panes") : panel).getBoundingClientRect().bottom + room;
  if (tools.getBoundingClientRect().top < top || end > bottom) tools.scrollIntoView();
  results[0]?.scrollIntoView({ block: "nearest" });
}

on("filled", ({ region }) => {
  for (const root of region.querySelectorAll(".viewer")) Viewer.on(root, rememberChoice);
  const current = region.querySelector(".thumbnails [aria-current]");
  const centre = (strip) => strip && (strip.scrollLeft = current.offsetLeft - strip.clientWidth / 2);
  if (current) requestAnimationFrame(() => centre(current.parentElement)); // measuring now would lay the page out twice
});

on("shown", ({ old, control, placed }) => {
  if (placed && ["page", "pair", "own", "swapped"].every((name) => old[name] === place[name])) {
    rememberChoice(placed);
    page.querySelector(".viewer")?.viewer.start(placed);
  }
  nameShownMaps();
  if (!old.page || control?.matches("[data-reveal]")) revealPanel();
  const cards = [...page.querySelectorAll(".viewer .caption[data-system]:has(.text)")];
  announce(cards.map((card) => `${card.querySelector("h3").textContent}: ${card.querySelector(".text").textContent}.`).join(" "));
});

document.addEventListener("keydown", (event) => {
  const isModified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!["ArrowLeft", "ArrowRight"].includes(event.key) || place.page !== "compare" || isModified) return;
  if (event.defaultPrevented || event.target.closest(KEEPS_ARROWS) || (event.repeat && queue.length)) return;
  event.preventDefault();
  send("step", { back: event.key === "ArrowLeft" }, { quiet: event.repeat }); // a held key is one step for Back
});
