// Brings a pair viewer to life. Every map is already in the page, so nothing here asks the server.
// All listeners sit on the root, so its contents may be redrawn; `Viewer.on` then reads them again.

const SIDES = ["before", "after"];
const CHOOSERS = "[data-sentence], [data-word], [data-change]";
const LISTS = ".sentences, .caption .text";
const PLACE_REACH = 0.12; // of the image's height
const percent = (share) => `${(100 * share).toFixed(share < 0.095 ? 1 : 0)}%`;

class Viewer {
  static opacity = { plain: 80, boxed: 20 }; // boxes already say where, and heat would hide what changed there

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
      const again = this.place?.side === side && Math.hypot(...at.map((v, k) => v - this.place.at[k])) < 0.03;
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
    for (const picture of this.systems[this.reader]?.static ? this.all(".picture") : []) {
      Object.assign(picture, { tabIndex: 0, role: "button" });
      picture.ariaLabel = `Select the next place in the ${picture.closest(".pane").dataset.side} image`;
    }
    const { sentence, word, map } = wanted;
    const asked = JSON.stringify(sentence ? { sentence } : word ? { map, word } : { map });
    const choices = this.all(CHOOSERS).map((element) => this.choiceAt(element));
    this.choose(choices.find((choice) => JSON.stringify(choice) === asked) ?? { map: this.first });
  }

  // A list is one stop for Tab, and the arrows move within it.
  moveInList(element, event) {
    const items = [...element.closest(LISTS).querySelectorAll(CHOOSERS)];
    const k = items.indexOf(element);
    const along = element.dataset.word ? { ArrowLeft: k - 1, ArrowRight: k + 1 } : {};
    const to = { ArrowUp: k - 1, ArrowDown: k + 1, Home: 0, End: -1, ...along }[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (to !== undefined) {
      Object.assign(items.at(to % items.length), { tabIndex: 0 }).focus();
      if (document.activeElement !== element) element.tabIndex = -1;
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

  choosePlace(place) {
    this.place = place;
    this.show(this.chosen);
  }

  sentenceMap(own, n, side) {
    return this.systems[this.reader]?.[side === own ? "static" : "dynamic"]?.[side]?.[n];
  }

  // {maps, label(side), meaning}, and perhaps {weight(side, n)} to set beside each sentence.
  describe(choice) {
    if (this.place && choice === this.chosen) {
      const { side, at } = this.place;
      const ratio = Number(this.root.querySelector(`.${side} .picture`).style.getPropertyValue("--ratio"));
      const weight = (own, n) => {
        const map = this.sentenceMap(own, n, side);
        return map ? shareNear(map, at, ratio, PLACE_REACH) : 0;
      };
      return { weight, meaning: "Beside each sentence is the share of its attention inside the ring." };
    }
    const system = this.systems[choice.map ?? this.reader];
    if (choice.sentence) {
      const [own, n] = choice.sentence.split(":");
      const maps = Object.fromEntries(SIDES.map((side) => [side, this.sentenceMap(own, n, side)]));
      if (!maps.before && !maps.after) return { meaning: "This system gives no maps for its sentences." };
      const label = (side) => `${side === own ? "static" : "dynamic"} ITDA map`;
      return { system, maps, label, meaning: system.itdaMeaning };
    }
    if (choice.word) {
      const word = system.words[choice.word];
      const others = word.others.map(([text, p]) => `${text} ${percent(p)}`).join(", ");
      const read = choice.map === this.reader && word.sentences;
      let looked = word.maps ? "The map is where the decoder looked" : "This decoder reads pooled vectors, not places";
      if (read) looked += ", and the bars show which sentences it read";
      const meaning = `“${word.text}”: probability ${percent(word.p)}. Runners-up: ${others}. ${looked}.`;
      const label = () => `${system.title}, for “${word.text}”`;
      return { system, maps: word.maps, label, meaning, weight: read && ((side, n) => read[side][n]) };
    }
    if (!system.change) return { meaning: "Select a sentence to see its maps." };
    const meaning = `${system.title}'s change map: ${system.changeMeaning}`;
    return { system, maps: system.change, label: () => `${system.title} change map`, meaning };
  }

  show(choice) {
    const { system, maps, label, meaning, weight } = this.describe(choice);
    const shown = SIDES.filter((side) => maps?.[side]);
    const low = Math.min(...shown.map((side) => maps[side].low));
    const peak = Math.max(...shown.map((side) => maps[side].peak));
    const flat = shown.filter((side) => maps[side].flat);
    const flatNote = flat.length ? ` The map is flat on the ${flat.join(" and the ")} image: no place stands out.` : "";
    this.root.querySelector("[data-meaning]").textContent = meaning + flatNote;
    this.root.querySelector("[data-low]").textContent = shown.length ? Number(low.toPrecision(2)) : "";
    this.root.querySelector("[data-peak]").textContent = shown.length ? Number(peak.toPrecision(2)) : "";
    for (const element of this.all("[data-sentence]")) {
      const share = weight ? weight(...element.dataset.sentence.split(":")) : 0;
      element.style.setProperty("--weight", percent(share));
      element.querySelector("output").textContent = share >= 0.005 ? percent(share) : "";
    }
    for (const side of SIDES) {
      const pane = this.root.querySelector(`.pane.${side}`);
      const text = shown.includes(side) ? label(side) + (flat.includes(side) ? " (flat)" : "") : "";
      pane.querySelector("[data-label]").textContent = text;
      const canvas = pane.querySelector("canvas");
      if (!canvas) continue;
      Object.assign(canvas, { width: HEAT_SIDE, height: HEAT_SIDE }).style.opacity = Viewer.opacity[this.look] / 100;
      // A system that keeps few cells puts a whole object's weight on one, so that is spread further.
      if (text && !flat.includes(side)) paintHeat(canvas, maps[side], low, peak, system.sparse ? 1.3 : 0.55);
      const ring = this.place?.side === side && choice === this.chosen && this.place.at;
      canvas.parentElement.classList.toggle("placed", Boolean(ring));
      if (ring) ["--x", "--y"].forEach((name, k) => canvas.parentElement.style.setProperty(name, `${100 * ring[k]}%`));
    }
  }
}
