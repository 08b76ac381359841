// Files that are pasted, or dropped anywhere on the page.

const TABLE = /\.(jsonl?|[ct]sv|txt|parquet|xlsx)$/i;

document.addEventListener("paste", (event) => {
  const files = [...event.clipboardData.files];
  if (files.length && !event.target.matches?.("input, textarea")) sendFiles(files, "add_images");
});

document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());

// Only a file that falls on an image replaces one.
document.addEventListener("drop", (event) => {
  const files = [...event.dataTransfer.files];
  if (!files.length) return;
  event.preventDefault();
  if (TABLE.test(files[0].name)) return sendFiles(files, "load_predictions");
  const side = event.target.closest?.(".pane")?.dataset.side;
  sendFiles(files, "add_images", side ? { side, keep_other: true } : {});
});
