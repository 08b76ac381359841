// Paints a map as smooth heat. A map is {cols, low, peak, flat, cells}, with one byte a cell in base 64.

// Matplotlib's plasma: it rises evenly in lightness, so it reads the same without color vision.
const PLASMA = [[13, 8, 135], [126, 3, 168], [204, 71, 120], [248, 149, 64], [240, 249, 33]];
const PALETTE = Uint8ClampedArray.from({ length: 1024 }, (_, i) => {
  const [share, channel] = [Math.floor(i / 4) / 256, i % 4];
  if (channel === 3) return 255 * Math.min(1, 1.25 * share ** 0.7);
  const position = share * (PLASMA.length - 1);
  const [from, to] = [PLASMA[Math.floor(position)], PLASMA[Math.floor(position) + 1]];
  return from[channel] + (to[channel] - from[channel]) * (position % 1);
});
const HEAT_SIDE = 120; // pixels that are worked out; the browser enlarges them

function valuesOf(map) {
  const step = (map.peak - map.low) / 255;
  return (map.values ??= Float32Array.from(atob(map.cells), (c) => map.low + c.charCodeAt(0) * step));
}

const rowsOf = (map) => valuesOf(map).length / map.cols;

// Resamples each row with a Gaussian of `spread` cells, and transposes. Twice makes a picture.
function spreadRows(values, cols, spread) {
  const rows = values.length / cols;
  const result = new Float32Array(HEAT_SIDE * rows);
  for (let x = 0; x < HEAT_SIDE; x++) {
    const centre = ((x + 0.5) * cols) / HEAT_SIDE - 0.5;
    const [first, last] = [Math.max(0, Math.ceil(centre - 3 * spread)), Math.min(cols - 1, centre + 3 * spread)];
    let total = 0;
    for (let col = first; col <= last; col++) {
      const weight = Math.exp(-(((col - centre) / spread) ** 2) / 2);
      total += weight;
      for (let row = 0; row < rows; row++) result[x * rows + row] += weight * values[row * cols + col];
    }
    for (let row = 0; row < rows; row++) result[x * rows + row] /= total;
  }
  return result;
}

// Colors run from `low` to `peak`. Smoothing lowers a map's own peak, so it is raised again.
function paintHeat(canvas, map, low, peak, spread) {
  const heat = spreadRows(spreadRows(valuesOf(map), map.cols, spread), rowsOf(map), spread);
  const top = heat.reduce((a, b) => Math.max(a, b)) - low;
  const gain = (255 * (map.peak - low)) / (peak - low) / top;
  const image = new ImageData(HEAT_SIDE, HEAT_SIDE);
  const [pixels, colors] = [new Uint32Array(image.data.buffer), new Uint32Array(PALETTE.buffer)];
  heat.forEach((value, k) => (pixels[k] = colors[Math.round((value - low) * gain)]));
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// The share of a map that lies within `reach` image heights of a place, given as fractions of the image.
function shareNear(map, [x, y], ratio, reach) {
  let [near, all] = [0, 0];
  const rows = rowsOf(map);
  valuesOf(map).forEach((value, k) => {
    const [dx, dy] = [((k % map.cols) + 0.5) / map.cols - x, (Math.floor(k / map.cols) + 0.5) / rows - y];
    all += value - map.low;
    if (Math.hypot(dx * ratio, dy) <= Math.max(reach, 0.75 / rows)) near += value - map.low;
  });
  return all ? near / all : 0;
}

function peakOf(map) {
  const values = valuesOf(map);
  const k = values.indexOf(values.reduce((a, b) => Math.max(a, b)));
  return [((k % map.cols) + 0.5) / map.cols, (Math.floor(k / map.cols) + 0.5) / rowsOf(map)];
}
