// A new selection comes into view, also one that a link made, whose list may arrive some polls later.

let revealed;

on("shown", ({ old, command }) => {
  const heading = page.querySelector("#pairs");
  page.classList.toggle("with-list", Boolean(heading)); // with :has(), each step of Plotly would restyle the page
  const selection = heading?.dataset.selection;
  const wasPressed = command === "select" && old.page === "overview";
  const isFiltering = heading?.closest("[data-region]").contains(document.activeElement);
  if (wasPressed) heading?.focus({ preventScroll: true });
  if (wasPressed || (selection && selection !== revealed && !isFiltering)) heading?.scrollIntoView({ block: "nearest" });
  revealed = selection;
  if (old.offset !== place.offset && command !== "follow_link") page.querySelector("#pairs-list")?.scrollTo(0, 0);
  // Back puts the focus on the row that was left. Folds above it have closed since, so its place may differ.
  if (command === "follow_link") queueMicrotask(() => page.querySelector(".pairs :focus")?.scrollIntoView({ block: "nearest" }));
});
