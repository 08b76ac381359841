// Draws attention maps over a pair. Every map is already in the page, so nothing here asks the server.

const SIDES = ["before", "after"];
// Matplotlib's plasma: it rises evenly in lightness, so it reads the same without color vision.
const PLASMA = [[13, 8, 135], [126, 3, 168], [204, 71, 120], [248, 149, 64], [240, 249, 33]];
const FLAT_BELOW = 1.25; // the peak over the mean

function heatColor(share) {
  const position = Math.min(share, 0.9999) * (PLASMA.length - 1);
  const low = Math.floor(position);
  return PLASMA[low].map((channel, k) => Math.round(channel + (PLASMA[low + 1][k] - channel) * (position - low)));
}

function isFlat(values) {
  return Math.max(...values) * values.length <= FLAT_BELOW * values.reduce((sum, value) => sum + value, 0);
}

const percent = (share) => `${(100 * share).toFixed(share < 0.095 ? 1 : 0)}%`;

// A list is one stop for Tab, and the up and down arrows move within it.
function makeOneStop(items) {
  items.forEach((item, k) => {
    item.tabIndex = k ? -1 : 0;
    item.addEventListener("focus", () => items.forEach((other) => (other.tabIndex = other === item ? 0 : -1)));
    item.addEventListener("keydown", (event) => {
      const to = { ArrowUp: k - 1, ArrowDown: k + 1, Home: 0, End: -1 }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      items.at(to % items.length).focus();
    });
  });
}

class Viewer {
  static opacity = 85;

  // A choice is {system} for a change map, {system, word} or {sentence: "before:2"}.
  constructor(root, onSelect = () => {}) {
    Object.assign(this, { root, onSelect, place: null }, JSON.parse(root.dataset.maps));
    if (!this.first) return;
    const wanted = [...root.querySelectorAll("[data-sentence]")].find((e) => e.dataset.sentence === root.dataset.selected);
    this.selected = wanted ? this.choiceAt(wanted) : { system: this.first };
    root.querySelector(".scale i").style.background = `linear-gradient(90deg, ${PLASMA.map((c) => `rgb(${c})`)})`;
    this.listen();
    this.select(this.selected);
  }

  listen() {
    const slider = this.root.querySelector("[data-opacity]");
    slider.value = Viewer.opacity;
    slider.addEventListener("input", () => {
      Viewer.opacity = slider.value;
      this.show(this.selected);
    });
    for (const element of this.choosers()) {
      const choice = this.choiceAt(element);
      for (const type of ["mouseenter", "focus"]) element.addEventListener(type, () => this.show(choice));
      for (const type of ["mouseleave", "blur"]) element.addEventListener(type, () => this.show(this.selected));
      element.addEventListener("click", () => {
        const again = element.getAttribute("aria-pressed") === "true";
        this.select(again ? { system: choice.system } : choice);
        this.onSelect(this.selected);
      });
    }
    for (const word of this.root.querySelectorAll("[data-word]")) {
      word.addEventListener("keydown", (event) => {
        if (event.key !== "Enter" && event.key !== " ") return;
        event.preventDefault();
        word.click();
      });
    }
    for (const list of this.root.querySelectorAll(".sentences, .caption .text")) {
      makeOneStop([...list.querySelectorAll("[data-sentence], [data-word]")]);
    }
    for (const picture of this.root.querySelectorAll(".picture")) this.listenForPlaces(picture);
  }

  listenForPlaces(picture) {
    const system = this.systems[this.reader];
    if (!system?.static) return;
    const side = picture.closest(".pane").dataset.side;
    const cells = system.cells[side];
    picture.tabIndex = 0;
    picture.setAttribute("role", "button");
    picture.setAttribute("aria-label", `Select the next place in the ${side} image`);
    picture.addEventListener("click", (event) => {
      const box = picture.getBoundingClientRect();
      const x = ((event.clientX - box.left) / box.width) * system.cols - 0.5;
      const y = ((event.clientY - box.top) / box.height) * system.rows - 0.5;
      const distances = cells.map((cell) => Math.hypot((cell % system.cols) - x, Math.floor(cell / system.cols) - y));
      const slot = distances.indexOf(Math.min(...distances));
      this.selectPlace(this.place?.side === side && this.place.slot === slot ? null : { side, slot });
    });
    picture.addEventListener("keydown", (event) => {
      const slot = this.place?.side === side ? (this.place.slot + 1) % cells.length : 0;
      if (!["Enter", " ", "Escape"].includes(event.key)) return;
      event.preventDefault();
      this.selectPlace(event.key === "Escape" ? null : { side, slot });
    });
  }

  choosers() {
    return this.root.querySelectorAll("[data-sentence], [data-word], [data-change]");
  }

  choiceAt(element) {
    const { sentence, word } = element.dataset;
    if (sentence) return { system: this.reader, sentence };
    const system = element.closest("[data-system]").dataset.system;
    return word ? { system, word } : { system };
  }

  select(choice) {
    this.selected = choice;
    for (const element of this.choosers()) {
      element.setAttribute("aria-pressed", JSON.stringify(this.choiceAt(element)) === JSON.stringify(choice));
    }
    this.selectPlace(null);
  }

  // Beside each sentence, the weight that it puts on the chosen cell.
  selectPlace(place) {
    this.place = place;
    for (const element of this.root.querySelectorAll("[data-sentence]")) {
      const [side, n] = element.dataset.sentence.split(":");
      const weight = place && this.systems[this.reader][side === place.side ? "static" : "dynamic"][place.side][n][place.slot];
      element.style.setProperty("--weight", place ? percent(weight) : "0%");
      element.querySelector("output").textContent = place ? percent(weight) : "";
    }
    this.show(this.selected);
  }

  describe(choice) {
    const system = this.systems[choice.system];
    if (choice.sentence) {
      if (!system.static) return { meaning: `${system.title} has no ITDA, so its sentences have no maps.` };
      const [own, n] = choice.sentence.split(":");
      const kinds = Object.fromEntries(SIDES.map((side) => [side, side === own ? "static" : "dynamic"]));
      const maps = Object.fromEntries(SIDES.map((side) => [side, system[kinds[side]][side][n]]));
      return { maps, label: (side) => `${kinds[side]} ITDA map`, meaning: system.itdaMeaning };
    }
    if (choice.word) {
      const word = system.words[choice.word];
      const others = word.others.map(([text, p]) => `${text} ${percent(p)}`).join(", ");
      const looked = word.maps ? "The map is where the decoder looked." : "This decoder reads pooled vectors, not places.";
      const meaning = `“${word.text}”: probability ${percent(word.p)}. Runners-up: ${others}. ${looked}`;
      return { maps: word.maps, label: () => `${system.title}, for “${word.text}”`, meaning };
    }
    const meaning = `${system.title}'s change map: ${system.changeMeaning}`;
    return { maps: system.change, label: () => `${system.title} change map`, meaning };
  }

  show(choice) {
    const placed = this.place && choice === this.selected;
    const { maps, label, meaning } = placed
      ? { meaning: "Beside each sentence is the share of its ITDA attention on the marked cell." }
      : this.describe(choice);
    const peak = maps ? Math.max(...maps.before, ...maps.after) : 0;
    const flat = SIDES.filter((side) => maps && isFlat(maps[side]));
    const flatNote = flat.length ? ` The map is flat on the ${flat.join(" and the ")} image: no place stands out.` : "";
    this.root.querySelector("[data-meaning]").textContent = meaning + flatNote;
    this.root.querySelector("[data-peak]").textContent = maps ? peak.toPrecision(2) : "";
    for (const side of SIDES) {
      const pane = this.root.querySelector(`.pane.${side}`);
      pane.querySelector("[data-label]").textContent = maps ? label(side) + (flat.includes(side) ? " (flat)" : "") : "";
      const shares = maps && !flat.includes(side) ? maps[side].map((value) => value / peak) : null;
      this.draw(pane.querySelector("canvas"), this.systems[placed ? this.reader : choice.system], side, shares, placed);
    }
  }

  draw(canvas, system, side, shares, placed) {
    if (!canvas) return;
    const ratio = Number(canvas.parentElement.style.getPropertyValue("--ratio"));
    [canvas.width, canvas.height] = [960 * Math.min(1, ratio), 960 / Math.max(1, ratio)];
    const context = canvas.getContext("2d");
    const [width, height] = [canvas.width / system.cols, canvas.height / system.rows];
    const boxes = system.cells[side].map((cell) => [(cell % system.cols) * width, Math.floor(cell / system.cols) * height, width, height]);
    context.globalAlpha = Viewer.opacity / 100;
    if (shares && system.sparse) drawSpots(context, boxes, shares);
    else if (shares) drawGrid(context, system, shares);
    context.strokeStyle = "rgba(255, 255, 255, 0.6)";
    context.lineWidth = Math.max(1.5, canvas.width / (canvas.clientWidth || canvas.width));
    if (system.sparse) boxes.forEach((box) => context.strokeRect(...box));
    if (placed && this.place.side === side) {
      Object.assign(context, { globalAlpha: 1, strokeStyle: "#f0f921", lineWidth: 6 });
      context.strokeRect(...boxes[this.place.slot]);
    }
  }
}

// A kept cell is filled with its color. A ring makes so small a square easy to find, and leaves the object visible.
function drawSpots(context, boxes, shares) {
  for (const k of [...shares.keys()].sort((a, b) => shares[a] - shares[b])) {
    const [x, y, width, height] = boxes[k];
    context.fillStyle = context.strokeStyle = `rgba(${heatColor(shares[k])}, ${Math.sqrt(shares[k])})`;
    context.fillRect(x, y, width, height);
    context.lineWidth = 0.3 * Math.min(width, height);
    context.beginPath();
    context.ellipse(x + width / 2, y + height / 2, 2.3 * width, 2.3 * height, 0, 0, 2 * Math.PI);
    context.stroke();
  }
}

function drawGrid(context, { rows, cols }, shares) {
  const grid = Object.assign(document.createElement("canvas"), { width: cols, height: rows });
  const pixels = shares.flatMap((share) => [...heatColor(share), 255 * Math.sqrt(share)]);
  grid.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels), cols, rows), 0, 0);
  context.drawImage(grid, 0, 0, context.canvas.width, context.canvas.height);
}
