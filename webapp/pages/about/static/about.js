// Paints the maps of the pipeline, each on its own scale.

on("filled", ({ region }) => {
  for (const canvas of region.querySelectorAll("[data-heat]")) {
    const map = JSON.parse(canvas.dataset.heat);
    Object.assign(canvas, { width: HEAT_SIDE, height: HEAT_SIDE }).style.opacity = Viewer.opacity.plain / 100;
    if (!map.flat) paintHeat(canvas, map, map.floor, map.peak);
  }
});
