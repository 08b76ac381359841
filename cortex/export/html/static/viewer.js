// Brings a pair viewer to life. Every map is already in the page, so nothing here asks the server.
// All listeners sit on the root, so its contents may be redrawn; `Viewer.on` then reads them again.

const SIDES = ["before", "after"];
const CHOOSERS = "[data-sentence], [data-word], [data-change]";
const LISTS = ".sentences, .caption .text";
const PLACE_REACH = 0.12; // of the image's height
const WEIGHTY = 0.2; // of the attention
const SAME_PLACE = 0.03; // a second click this near takes the choice back
const twoDigits = (value) => (value && Math.abs(value) < 1e-3 ? value.toExponential(1) : Number(value.toPrecision(2)));
const percent = (share) => `${(100 * share).toFixed(share < 0.095 ? 1 : 0)}%`;

class Viewer {
  static opacity = { plain: 100, boxed: 20 }; // boxes already say where, and heat would hide what changed there

  // A choice is {map: system} for a change map, {map, word} or {sentence: "before:2"}.
  static on(root, onChoose = () => {}) {
    const viewer = (root.viewer ??= new Viewer(root));
    Object.assign(viewer, { onChoose, place: null }, JSON.parse(root.dataset.maps));
    viewer.start(JSON.parse(root.dataset.chosen));
  }

  constructor(root) {
    this.root = root;
    const listen = (types, selector, handle) => {
      for (const type of types.split(" ")) {
        root.addEventListener(type, (event) => {
          const target = event.target.closest(selector);
          if (target && this.first && root.matches(".viewer")) handle(target, event);
        });
      }
    };
    listen("mouseover focusin", CHOOSERS, (element) => this.show(this.choiceAt(element)));
    listen("mouseout focusout", CHOOSERS, () => this.show(this.chosen));
    listen("click", CHOOSERS, (element) => {
      const choice = this.choiceAt(element);
      this.choose(element.getAttribute("aria-pressed") === "true" ? { map: choice.map ?? this.first } : choice);
      this.onChoose(this.chosen);
    });
    listen("mouseover focusin mouseout focusout", "[data-box]", ({ dataset }, { type }) => {
      for (const part of this.all("[data-box]")) {
        part.classList.toggle("lit", part.dataset.box === dataset.box && !type.endsWith("out"));
      }
    });
    listen("keydown", "[data-sentence], [data-word]", (element, event) => this.moveInList(element, event));
    listen("click", ".picture[tabindex]", (picture, event) => {
      const box = picture.getBoundingClientRect();
      const at = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
      const side = picture.closest(".pane").dataset.side;
      const again = this.place?.side === side && Math.hypot(...at.map((v, k) => v - this.place.at[k])) < SAME_PLACE;
      if (!root.closest(".covering")) this.choosePlace(again ? null : { side, at });
    });
    listen("keydown", ".picture[tabindex]", (picture, event) => this.stepThroughPlaces(picture, event));
    listen("input", "[data-opacity]", (slider) => {
      Viewer.opacity[this.look] = slider.value;
      this.show(this.chosen);
    });
  }

  get look() {
    return this.root.querySelector(".found") ? "boxed" : "plain";
  }

  all(selector) {
    return [...this.root.querySelectorAll(selector)];
  }

  start(wanted) {
    if (!this.first) return this.all("canvas").forEach((canvas) => (canvas.width = HEAT_SIDE));
    this.root.querySelector(".scale i").style.background = `linear-gradient(90deg, ${PLASMA.map((c) => `rgb(${c})`)})`;
    this.root.querySelector("[data-opacity]").value = Viewer.opacity[this.look];
    for (const list of this.all(LISTS)) {
      const items = [...list.querySelectorAll(CHOOSERS)];
      const stop = items.find((item) => item === document.activeElement) ?? items[0];
      items.forEach((item) => (item.tabIndex = item === stop ? 0 : -1));
    }
    for (const picture of this.systems[this.reader]?.static ? this.all(".pane:not(.rival) .picture") : []) {
      Object.assign(picture, { tabIndex: 0, role: "button" });
      picture.ariaLabel = `Select the next place in the ${picture.closest(".pane").dataset.side} image`;
    }
    const { sentence, word, map } = wanted;
    const asked = JSON.stringify(sentence ? { sentence } : word ? { map, word } : { map });
    const choices = this.all(CHOOSERS).map((element) => this.choiceAt(element));
    this.choose(choices.find((choice) => JSON.stringify(choice) === asked) ?? { map: this.first });
    // A pointer that rests through a redraw sends no new event.
    const pointedAt = this.all(CHOOSERS).find((element) => element.matches(":hover"));
    if (pointedAt) this.show(this.choiceAt(pointedAt));
  }

  // A list is one stop for Tab, and the arrows move within it, or across to the other image's sentences.
  moveInList(element, event) {
    const items = [...element.closest(LISTS).querySelectorAll(CHOOSERS)];
    const k = items.indexOf(element);
    const along = element.dataset.word ? { ArrowLeft: k - 1, ArrowRight: k + 1 } : {};
    const across = { ArrowLeft: "before", ArrowRight: "after" }[event.key];
    const to = { ArrowUp: k - 1, ArrowDown: k + 1, Home: 0, End: -1, ...along }[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (to !== undefined) {
      Object.assign(items.at(to % items.length), { tabIndex: 0 }).focus();
      if (document.activeElement !== element) element.tabIndex = -1;
    } else if (across) {
      const others = element.closest(".lists").querySelectorAll(`.${across} [data-sentence]`);
      others[Math.min(k, others.length - 1)]?.focus();
    } else if (element.dataset.word && ["Enter", " "].includes(event.key)) element.click();
    else return;
    event.preventDefault();
  }

  // By keyboard, the places are those that the image's own sentences look at.
  stepThroughPlaces(picture, event) {
    if (!["Enter", " ", "Escape"].includes(event.key)) return;
    event.preventDefault();
    const side = picture.closest(".pane").dataset.side;
    const maps = this.systems[this.reader].static[side] ?? [];
    const step = this.place?.side === side ? ((this.place.step ?? -1) + 1) % maps.length : 0;
    this.choosePlace(event.key === "Escape" || !maps.length ? null : { side, step, at: peakOf(maps[step]) });
  }

  choiceAt(element) {
    const { sentence, word } = element.dataset;
    if (sentence) return { sentence };
    const map = element.closest("[data-system]").dataset.system;
    return word ? { map, word } : { map };
  }

  choose(choice) {
    this.chosen = choice;
    for (const element of this.all(CHOOSERS)) {
      element.setAttribute("aria-pressed", JSON.stringify(this.choiceAt(element)) === JSON.stringify(choice));
    }
    this.choosePlace(null);
  }

  // A folded sentence comes into sight when it is chosen, or when it matters for the chosen word or place.
  choosePlace(place) {
    this.place = place;
    this.show(this.chosen);
    const rest = this.root.querySelector(".rest");
    if (rest?.querySelector("[aria-pressed=true], .weighty")) rest.open = true;
  }

  sentenceMap(own, n, side, name = this.reader) {
    return this.systems[name]?.[side === own ? "static" : "dynamic"]?.[side]?.[n];
  }

  // A view is {meaning}, and perhaps {system, maps, label(side)} to paint and {weight(side, n)} for each sentence.
  viewOf(choice) {
    if (this.place && choice === this.chosen) return this.placeView(this.place);
    if (choice.sentence) return this.sentenceView(this.reader, choice.sentence);
    return choice.word ? this.wordView(choice.map, choice.word) : this.changeView(choice.map ?? this.reader);
  }

  // The second system's maps for the same sentence if it read that, and else its change map.
  rivalViewOf(choice) {
    if (this.place && choice === this.chosen) return {};
    const name = choice.map === this.beside ? this.first : this.beside;
    const view = choice.sentence && this.sentenceView(name, choice.sentence);
    return view?.maps ? view : this.changeView(name);
  }

  placeView({ side, at }) {
    const ratio = Number(this.root.querySelector(`.${side} .picture`).style.getPropertyValue("--ratio"));
    const weight = (own, n) => {
      const map = this.sentenceMap(own, n, side);
      return map ? shareNear(map, at, ratio, PLACE_REACH) : 0;
    };
    const meaning = "Beside each sentence is the share of its attention inside the ring.";
    return { weight, meaning, itda: this.systems[this.reader].itda };
  }

  sentenceView(name, sentence) {
    const [own, n] = sentence.split(":");
    const maps = Object.fromEntries(SIDES.map((side) => [side, this.sentenceMap(own, n, side, name)]));
    if (!maps.before && !maps.after) return { meaning: "This system gives no maps for its sentences." };
    const system = this.systems[name];
    const label = (side) => `${system.title}, ${side === own ? "static" : "dynamic"} map`;
    return { system, maps, label, meaning: system.itdaMeaning, itda: system.itda };
  }

  wordView(name, step) {
    const system = this.systems[name];
    const word = system.words[step];
    const label = () => `${system.title}, for “${word.text}”`;
    if (word.p === null) return { system, maps: word.maps, label, meaning: "The system's own map for this word." };
    const others = word.others.map(([text, p]) => `${text} ${percent(p)}`).join(", ");
    const read = system.readsShownSentences && word.sentences;
    let looked = word.maps ? "The map is where the decoder looked" : "This decoder reads pooled vectors, not places";
    if (read) looked += ", and the bars show which sentences it read";
    const meaning = `“${word.text}”: probability ${percent(word.p)}. Runners-up: ${others}. ${looked}.`;
    return { system, maps: word.maps, label, meaning, weight: read && ((side, n) => read[side][n]) };
  }

  changeView(name) {
    const system = this.systems[name];
    if (!system.change) return { meaning: `Point at a ${system.words.length ? "word" : "sentence"} to see its maps.` };
    const meaning = `${system.title}'s change map: ${system.changeMeaning}`;
    return { system, maps: system.change, label: () => `${system.title}, change map`, meaning };
  }

  show(choice) {
    const view = this.viewOf(choice);
    const place = choice === this.chosen ? this.place : null;
    const { floor, peak, flat, negative } = this.paint(view, ".pane:not(.rival)", place);
    if (this.beside) this.paint(this.rivalViewOf(choice), ".pane.rival", null);

    const flatNote = flat.length ? ` The map is flat on the ${flat.join(" and the ")} image: no place stands out.` : "";
    const signNote = negative ? " Its negative values are not marked." : "";
    const hasScale = Number.isFinite(peak) && !this.beside; // side by side, each label gives its own peak
    this.root.querySelector("[data-meaning]").textContent = view.meaning + flatNote + signNote;
    this.root.querySelector("[data-itda]").hidden = !view.itda;
    const low = Math.abs(floor) < (peak - floor) / 100 ? 0 : floor;
    this.root.querySelector("[data-low]").textContent = hasScale ? twoDigits(low) : "";
    this.root.querySelector("[data-peak]").textContent = hasScale ? twoDigits(peak) : "";
    for (const element of this.all("[data-sentence]")) {
      const share = view.weight ? view.weight(...element.dataset.sentence.split(":")) : 0;
      element.style.setProperty("--weight", percent(share));
      element.classList.toggle("weighty", share >= WEIGHTY);
      element.querySelector("output").textContent = share >= 0.005 ? percent(share) : "";
    }
  }

  // Both images of a view share one scale.
  paint({ system, maps, label }, panes, place) {
    const sides = SIDES.filter((side) => maps?.[side]);
    const drawn = sides.map((side) => maps[side]).filter((map) => !map.flat);
    const [floor, peak] = ["floor", "peak"].map((end) => Math.max(...drawn.map((map) => map[end])));
    for (const pane of this.all(panes)) {
      const { side } = pane.dataset;
      const map = maps?.[side];
      let text = map ? label(side) : "";
      if (map?.flat) text += " (flat)";
      else if (map && this.beside) text += `, peak ${twoDigits(map.peak)}`;
      pane.querySelector("[data-label]").textContent = text;

      const picture = pane.querySelector(".picture");
      if (!picture) continue;
      const canvas = picture.querySelector("canvas");
      Object.assign(canvas, { width: HEAT_SIDE, height: HEAT_SIDE }).style.opacity = Viewer.opacity[this.look] / 100;
      if (map && !map.flat) paintHeat(canvas, map, floor, peak, system.kept ? SPREAD.sparse : SPREAD.dense);
      picture.querySelector(".cells").replaceChildren(...(map && system.kept ? cellOutlines(system.kept[side]) : []));
      picture.classList.toggle("placed", place?.side === side);
      if (place) ["--x", "--y"].forEach((name, axis) => picture.style.setProperty(name, `${100 * place.at[axis]}%`));
    }
    const negative = peak > 0 && drawn.some((map) => map.low < Math.min(0, floor) - FAINTEST * (peak - floor));
    return { floor, peak, negative, flat: sides.filter((side) => maps[side].flat) };
  }
}
