// A new selection comes into view, also one that a link made, whose list may arrive some polls later.

let revealed;

on("shown", ({ old, command }) => {
  const heading = page.querySelector("#pairs");
  const selection = heading?.dataset.selection;
  const wasPressed = command === "select" && old.page === "overview";
  const isFiltering = heading?.closest("[data-region]").contains(document.activeElement);
  if (wasPressed) heading?.focus({ preventScroll: true });
  if (wasPressed || (selection && selection !== revealed && !isFiltering)) heading?.scrollIntoView({ block: "nearest" });
  revealed = selection;
});
