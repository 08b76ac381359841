// Draws the Plotly figures that the page holds as JSON. `onPick` gets the selection behind a clicked bar or cell.
async function drawCharts(root, onPick) {
  for (const element of root.querySelectorAll("[data-figure]")) {
    if (element.drawn === element.dataset.figure) continue;
    element.drawn = element.dataset.figure;
    const { data, layout } = JSON.parse(element.dataset.figure);
    const style = getComputedStyle(element);
    layout.font = { color: style.color, family: style.fontFamily, size: 12 };
    for (const trace of data) trace.textfont = { color: style.color };
    await Plotly.newPlot(element, data, layout, { displayModeBar: false, responsive: true });
    if (onPick) element.on?.("plotly_click", ({ points }) => points[0].customdata && onPick(points[0].customdata));
  }
}
