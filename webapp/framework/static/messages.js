// Messages, and the part of the page that the visitor can see.
// On a Space the app is in a frame as tall as its content, so the window says nothing about that part.

const MESSAGE_MS = 7000;
const ERROR_MS = 20000;
const FOLLOW_MS = 150;
const isFramed = window.self !== window.top;
const toast = element.querySelector("#cortex-toast");
const windowProbe = element.appendChild(Object.assign(document.createElement("div"), { id: "cortex-window" }));
let toastTimer, followTimer;

// {top, bottom}, measured like getBoundingClientRect.
function visiblePart() {
  return new Promise((resolve) => {
    const observer = new IntersectionObserver(([entry]) => {
      observer.disconnect();
      resolve(entry.isIntersecting ? entry.intersectionRect : { top: 0, bottom: innerHeight });
    });
    observer.observe(windowProbe);
  });
}

// The page around a frame scrolls without telling it, so a message keeps asking.
async function keepMessagesInView() {
  const { top, bottom } = await visiblePart();
  element.style.setProperty("--hidden-above", `${top}px`);
  element.style.setProperty("--hidden-below", `${innerHeight - bottom}px`);
  clearTimeout(followTimer);
  if (!toast.hidden) followTimer = setTimeout(keepMessagesInView, FOLLOW_MS);
}

function say(text, isError = false) {
  clearTimeout(toastTimer);
  Object.assign(toast, { textContent: text, hidden: !text, className: isError ? "notice bad" : "notice" });
  toastTimer = setTimeout(() => (toast.hidden = true), isError ? ERROR_MS : MESSAGE_MS);
  if (isFramed) keepMessagesInView();
}

function addToMessage(textContent, id, onClick) {
  const button = Object.assign(document.createElement("button"), { id, textContent });
  toast.appendChild(button).addEventListener("click", onClick, { once: true });
}

// For screen readers, which would not notice that a part of the page has changed.
function announce(text) {
  const news = element.querySelector("#cortex-news");
  if (news.textContent !== text) news.textContent = text;
}

// A restarted server has forgotten who was logged in.
async function explainNoAnswer() {
  const check = await fetch(`${window.gradio_config.root}/gradio_api/login_check`).catch(() => null);
  if (check?.status !== 401) return say("The server cannot be reached. Nothing is lost; trying again…", true);
  if (!toast.hidden && toast.querySelector("#log-in")) return;
  say("You are no longer logged in. What you typed is kept.", true);
  addToMessage("Log in again", "log-in", () => location.reload());
}

toast.addEventListener("click", () => getSelection().isCollapsed && say(""));
