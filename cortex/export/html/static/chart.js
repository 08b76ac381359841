// <plotly-chart data-figure="…"> draws its figure once it is shown. Plotly is large, so it is loaded only then.

const CHART_CONFIG = {
  displaylogo: false,
  displayModeBar: true,
  modeBarButtons: [["zoomIn2d", "zoomOut2d", "resetScale2d"]],
  showTips: false,
  typesetMath: false,
};

class PlotlyChart extends HTMLElement {
  static observedAttributes = ["data-figure"];
  #sizes = new ResizeObserver(() => this.#draw());
  #plot = document.createElement("div");
  #drawn;

  connectedCallback() {
    this.#sizes.observe(this);
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
  }

  attributeChangedCallback() {
    this.#draw();
  }

  async #draw() {
    if (!this.checkVisibility()) return;
    try {
      if (!window.Plotly) await import(new URL("plotly.min.js", document.baseURI)); // a report holds it
    } catch {
      this.parentElement.querySelector(".values").open = true;
      return;
    }
    const wanted = this.clientWidth + this.dataset.figure;
    if (!this.clientWidth || wanted === this.#drawn) return;
    const isFirst = !this.#drawn;
    this.#drawn = wanted;
    const { data, layout } = JSON.parse(this.dataset.figure);
    const dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom"; // a finger must scroll the page
    const font = { family: getComputedStyle(this).fontFamily, size: 12 };
    this.style.height = `${layout.height}px`;
    this.replaceChildren(this.#plot);
    await Plotly.react(this.#plot, data, { ...layout, dragmode, font, width: this.clientWidth }, CHART_CONFIG);
    if (isFirst) this.#listen();
  }

  // A bar does what its button in the table of values does, so the mouse and the keyboard cannot differ.
  #listen() {
    const buttonOf = ({ points }) => this.parentElement.querySelector(`button[data-mark="${points[0].customdata}"]`);
    this.#plot.on("plotly_click", (event) => buttonOf(event)?.click());
    this.#plot.on("plotly_hover", (event) => this.classList.toggle("selects", Boolean(buttonOf(event))));
    this.#plot.on("plotly_unhover", () => this.classList.remove("selects"));
  }
}

if (!customElements.get("plotly-chart")) customElements.define("plotly-chart", PlotlyChart);
