// Paints a map as contour lines over a faint tint, so that the objects keep their own colors.
// A map is {cols, low, floor, peak, flat, cells}, with one byte a cell in base 64, from `low` to `peak`.

// Matplotlib's plasma without its darkest part. It rises evenly in lightness, so it needs no color vision.
const PLASMA = [[126, 3, 168], [204, 71, 120], [248, 149, 64], [240, 249, 33]];
const LEVELS = 256;
const PALETTE = Array.from({ length: LEVELS + 1 }, (_, level) => colorAt(level / LEVELS));
const CONTOURS = 3; // evenly spaced: at a quarter, a half and three quarters of the peak
const LINE_WIDTH = 1.3; // in pixels of the canvas, to each side
const FAINTEST = 0.05; // of the peak; less would not be seen
const TINT = 0.3; // the opacity between the lines, at the peak
// In cells. A system that keeps few cells puts a whole object's weight on one, so that is spread further.
const SPREAD = { dense: 0.55, sparse: 1.3 };
const HEAT_SIDE = 240; // pixels that are worked out; the browser enlarges them

// Red, green and blue.
function colorAt(share) {
  const position = share * (PLASMA.length - 1);
  const [from, to = from] = PLASMA.slice(Math.floor(position));
  return from.map((value, channel) => value + (to[channel] - value) * (position % 1));
}

function valuesOf(map) {
  const step = (map.peak - map.low) / 255;
  return (map.values ??= Float64Array.from(atob(map.cells), (c) => map.low + c.charCodeAt(0) * step));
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

// Colors run from `floor` to `peak`; lower values leave the image clear. Smoothing lowers a map's own peak, so it is
// raised again.
function paintHeat(canvas, map, floor, peak, spread = SPREAD.dense) {
  const above = valuesOf(map).map((value) => Math.max(0, value - floor) / (peak - floor));
  const shares = spreadRows(spreadRows(above, map.cols, spread), rowsOf(map), spread);
  let top = 0; // plain loops, since `reduce` and `map` take several times as long
  for (let pixel = 0; pixel < shares.length; pixel++) top = Math.max(top, shares[pixel]);
  const gain = (map.peak - floor) / (peak - floor) / top;
  for (let pixel = 0; pixel < shares.length; pixel++) shares[pixel] *= gain;
  const image = new ImageData(HEAT_SIDE, HEAT_SIDE);
  const bytes = image.data;
  for (let pixel = 0; pixel < shares.length; pixel++) {
    const share = shares[pixel];
    if (!(share > FAINTEST)) continue;
    const color = PALETTE[Math.min(LEVELS, Math.round(share * LEVELS))];
    for (let channel = 0; channel < 3; channel++) bytes[4 * pixel + channel] = color[channel];
    bytes[4 * pixel + 3] = 255 * Math.max(TINT * share, onContour(shares, pixel));
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

// 1 on a contour line, and falling to 0 beside it. The slope turns a difference of values into a distance.
function onContour(shares, pixel) {
  const nearest = Math.min(CONTOURS, Math.max(1, Math.round(shares[pixel] * (CONTOURS + 1)))) / (CONTOURS + 1);
  const across = shares[pixel % HEAT_SIDE ? pixel - 1 : pixel + 1] - shares[pixel];
  const down = shares[pixel >= HEAT_SIDE ? pixel - HEAT_SIDE : pixel + HEAT_SIDE] - shares[pixel];
  const distance = Math.abs(shares[pixel] - nearest) / Math.sqrt(across * across + down * down);
  return distance < LINE_WIDTH ? 1 - distance / LINE_WIDTH : 0;
}

// The share of a map that lies within `reach` image heights of a place, given as fractions of the image.
function shareNear(map, [x, y], ratio, reach) {
  let [near, all] = [0, 0];
  const rows = rowsOf(map);
  valuesOf(map).forEach((value, k) => {
    const [dx, dy] = [((k % map.cols) + 0.5) / map.cols - x, (Math.floor(k / map.cols) + 0.5) / rows - y];
    all += Math.max(0, value);
    if (Math.hypot(dx * ratio, dy) <= Math.max(reach, 0.75 / rows)) near += Math.max(0, value);
  });
  return all ? near / all : 0;
}

// A box for each cell that is not zero, to lay over the image.
function cellOutlines(map) {
  const [width, height] = [100 / map.cols, 100 / rowsOf(map)];
  const cells = [...valuesOf(map).keys()].filter((cell) => valuesOf(map)[cell] > 0);
  return cells.map((cell) => {
    const box = document.createElement("i");
    const [left, top] = [(cell % map.cols) * width, Math.floor(cell / map.cols) * height];
    Object.assign(box.style, { left: `${left}%`, top: `${top}%`, width: `${width}%`, height: `${height}%` });
    return box;
  });
}

function peakOf(map) {
  const values = valuesOf(map);
  const k = values.indexOf(values.reduce((a, b) => Math.max(a, b)));
  return [((k % map.cols) + 0.5) / map.cols, (Math.floor(k / map.cols) + 0.5) / rowsOf(map)];
}
