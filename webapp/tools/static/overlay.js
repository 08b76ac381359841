// The wipe follows its slider, and the arrow keys move it in place of stepping to another pair.

const placeWipe = () => page.style.setProperty("--wipe", `${page.querySelector("#wipe")?.value ?? 50}%`);

function onKey(event) {
  const wipe = page.querySelector("#wipe");
  const steps = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!wipe || !steps || event.altKey || event.metaKey) return;
  if (event.target.matches("input[type=text], input[type=range], select, [data-sentence], [data-word]")) return;
  event.preventDefault();
  wipe.focus({ preventScroll: true });
  wipe.stepUp(steps);
  wipe.dispatchEvent(new Event("input", { bubbles: true }));
}

on("filled", placeWipe);
page.addEventListener("input", placeWipe);
document.addEventListener("keydown", onKey, { capture: true });
