// With the cover panel open, dragging over an image draws the region.
page.addEventListener("pointerdown", (start) => {
  const picture = start.target.closest(".covering .picture");
  if (!picture) return;
  const box = picture.getBoundingClientRect();
  const clamp = (share) => Math.round(100 * Math.min(1, Math.max(0, share)));
  const edges = ({ clientX, clientY }) => {
    const [left, right] = [start.clientX, clientX].map((x) => clamp((x - box.left) / box.width)).sort((a, b) => a - b);
    const [top, bottom] = [start.clientY, clientY].map((y) => clamp((y - box.top) / box.height)).sort((a, b) => a - b);
    return { left, top, right, bottom };
  };
  const outline = picture.appendChild(Object.assign(document.createElement("div"), { className: "outline" }));
  picture.setPointerCapture(start.pointerId);
  picture.onpointermove = (event) => {
    const { left, top, right, bottom } = edges(event);
    outline.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
  };
  picture.onpointerup = (event) => {
    picture.onpointermove = picture.onpointerup = null;
    outline.remove();
    const region = edges(event);
    const side = picture.closest(".pane").dataset.side;
    const control = page.querySelector(".cover-form");
    if (region.right > region.left && region.bottom > region.top) send("cover_region", { ...region, side }, { control });
  };
});
