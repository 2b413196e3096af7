// Charts on the page: their legends, their zooming, and the close-ups of tables' rows.

function element(tag, parent, settings = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), settings));
}

const OUTLINES = {
  circle: "M4 0a4 4 0 1 1-8 0a4 4 0 1 1 8 0", square: "M-4-4h8v8h-8z", diamond: "M0-5L5 0L0 5L-5 0z",
  "triangle-up": "M0-5L5 4H-5z", "triangle-down": "M0 5L5-4H-5z",
  cross: "M-1-5h2v4h4v2h-4v4h-2v-4h-4v-2h4z", x: "M-4-3l1-1l3 3l3-3l1 1l-3 3l3 3l-1 1l-3-3l-3 3l-1-1l3-3z",
};

// Returns a small picture of a mark, for the legend.
function swatch(mark) {
  const add = (parent, tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return parent?.appendChild(made) ?? made;
  };
  const picture = add(null, "svg", { viewBox: "-12 -7 24 14", stroke: mark.colour, fill: mark.colour, "aria-hidden": true });
  if (["Line", "Rule", "Candles"].includes(mark.kind))
    add(picture, "path", { d: "M-12 0h24", "stroke-width": 2, "stroke-dasharray": mark.dashed ? "6 3" : "none" });
  else if (!mark.shape)
    add(picture, "path", { d: "M-8-5h16v10h-16z", opacity: mark.kind == "Bars" ? 1 : 0.25 });
  if (mark.shape)
    add(picture, "path", { d: OUTLINES[mark.shape.replace("-open", "")], fill: mark.shape.endsWith("open") ? "white" : mark.colour });
  return picture;
}

class ChartView {
  // `closeUp` holds the times of the first bar, the event's start and end, and the last bar.
  constructor(figure, chart, closeUp) {
    this.figure = figure;
    this.panels = chart.panels;
    this.marks = chart.panels.flatMap(panel => panel.marks);
    this.hidden = new Set();
    this.left = leftMargin(chart.panels);
    this.root = document.createElement("div");
    figure.querySelector(":scope > div")?.remove();
    figure.prepend(this.root);
    this.status = element("span", figure.querySelector("figcaption"), { className: "thinning" });

    const timed = this.panels.filter(panel => panel.over_time).flatMap(panel => panel.marks).filter(mark => mark.data?.x.length);
    this.thinned = timed.some(mark => mark.thinned);
    const steps = timed.map(mark => mark.step).filter(step => step > 0);
    this.step = steps.length ? Math.min(...steps) : DAY;
    this.whole = [
      Math.min(...timed.map(mark => mark.data.x[0])) - this.step / 2,
      Math.max(...timed.map(mark => mark.data.x.at(-1))) + this.step / 2,
    ];
    this.lookAt(closeUp);
    if (timed.length) this.addTools();
    this.addPanels(chart.beside);
  }

  lookAt(closeUp) {
    const half = this.step / 2;
    this.home = this.range = closeUp ? [closeUp[0] - half, closeUp[3] + half] : this.whole;
    this.event = closeUp ? [{ kind: "Span", name: "", colour: "#e69f00", start: closeUp[1] - half, end: closeUp[2] + half }] : [];
  }

  addTools() {
    const tools = element("div", this.root, { className: "tools" });
    const move = (shift, scale) => () => {
      const [middle, half] = [(this.range[0] + this.range[1]) / 2, (this.range[1] - this.range[0]) / 2];
      this.zoom([middle + half * (shift - scale), middle + half * (shift + scale)]);
    };
    const buttons = [["←", "Earlier", move(-1, 1)], ["→", "Later", move(1, 1)], ["+", "Zoom in", move(0, 0.4)],
                     ["−", "Zoom out", move(0, 2.5)], ["Reset", "Reset", () => this.zoom(this.home)]];
    for (const [textContent, ariaLabel, onclick] of buttons)
      element("button", tools, { textContent, ariaLabel, title: ariaLabel, onclick });
    const drag = matchMedia("(pointer: coarse)").matches ? "" : "Drag across a chart to zoom, or along its dates to pan. ";
    const { zone } = this.panels.find(panel => panel.over_time);
    element("span", tools, { textContent: `${drag}Times: ${zone.name}.` });
  }

  addPanels(beside) {
    const named = marks => [...new Map(marks.filter(mark => mark.name).map(mark => [mark.name, mark])).values()];
    if (beside) this.addLegend(this.root, named(this.marks));
    const holder = element("div", this.root, { className: beside ? "panels beside" : "panels" });
    const listed = new Set();
    this.plots = this.panels.map(panel => {
      const box = element("div", holder, { className: "panel" });
      if (panel.title) element("h4", box, { textContent: panel.title });
      const keys = named(panel.marks);
      if (!beside && keys.some(mark => !listed.has(mark.name))) this.addLegend(box, keys);
      for (const mark of keys) listed.add(mark.name);
      const plot = element("div", box, { className: "plot", role: "img", ariaLabel: panel.title || "Chart" });
      plot.style.minHeight = `${100 * panel.inches}px`;
      return plot;
    });
  }

  addLegend(parent, marks) {
    const legend = element("div", parent, { className: "legend" });
    const set = (names, shown) => {
      for (const name of names) shown ? this.hidden.delete(name) : this.hidden.add(name);
      this.draw();
    };
    for (const mark of marks) {
      const onclick = () => set([mark.name], this.hidden.has(mark.name));
      const key = element("button", legend, { onclick, title: "Show or hide", value: mark.name, className: "key" });
      key.append(swatch(mark), mark.name);
    }
    if (marks.length > 4)
      for (const [textContent, shown] of [["Show all", true], ["Hide all", false]])
        element("button", legend, { textContent, className: "every", onclick: () => set(marks.map(mark => mark.name), shown) });
  }

  zoom([start, end]) {
    const span = Math.min(Math.max(end - start, 4 * this.step), this.whole[1] - this.whole[0]);
    const first = Math.min(Math.max((start + end - span) / 2, this.whole[0]), this.whole[1] - span);
    this.range = [first, first + span];
    this.draw();
  }

  // A chart in a fold is drawn only once that opens.
  fit() {
    if (this.root.closest("details:not([open])")) return;
    const width = this.root.clientWidth;
    if (width && width != this.width) this.draw();
  }

  draw() {
    this.width = this.root.clientWidth;
    for (const key of this.root.querySelectorAll(".key")) key.ariaPressed = !this.hidden.has(key.value);
    const widths = this.plots.map(plot => plot.clientWidth);
    let crowded = false;
    this.panels.forEach((panel, place) => {
      const plot = this.plots[place];
      const shown = [...panel.marks.filter(mark => !this.hidden.has(mark.name)), ...this.event];
      const figure = figureOf(panel, shown, this.range, widths[place], this.left);
      crowded ||= figure.crowded;
      const isNew = !plot.data;
      Plotly.react(plot, figure.traces, figure.layout, { displayModeBar: false, doubleClick: false, showTips: false });
      if (isNew && panel.over_time) this.follow(plot, panel.zone);
    });
    this.status.textContent =
      (crowded ? " Thinned to fit: of points too close to tell apart, the highest and lowest are drawn. Zoom in for more." : "") +
      (this.thinned ? " To stay small, this page holds only the highest and lowest of each short stretch, and every bar around a table's rows." : "");
  }

  follow(plot, zone) {
    plot.on("plotly_relayout", change => {
      if (Object.keys(change).some(key => key.startsWith("xaxis.range")))
        setTimeout(() => this.zoom(plot.layout.xaxis.range.map(text => dateValue(text, zone))));
    });
    plot.on("plotly_doubleclick", () => this.zoom(this.home));
  }
}

// Shows the close-up of whichever row of a table is chosen, at first the top one.
function showCloseUps(holder, closeUps, charts) {
  const figure = holder.querySelector("figure");
  const rows = [...holder.querySelectorAll("tbody tr")];
  let [view, chart] = [null, null];
  const choose = place => {
    const closeUp = closeUps[place];
    holder.querySelector("[aria-current]")?.removeAttribute("aria-current");
    rows[place].setAttribute("aria-current", "true");
    holder.querySelector(".chosen").textContent = closeUp.caption;
    if (closeUp.chart === chart) view.lookAt(closeUp.times);
    else {
      for (const plot of view?.plots ?? []) Plotly.purge(plot);
      view?.status.remove();
      view = new ChartView(figure, charts[(chart = closeUp.chart)], closeUp.times);
    }
  };
  rows.forEach((row, place) => {
    row.tabIndex = 0;
    row.onclick = () => {
      choose(place);
      view.draw();
      figure.querySelector(".panel").scrollIntoView({ block: "nearest" });
    };
    row.onkeydown = event => event.key == "Enter" && row.click();
  });
  choose(0);
  return () => view;
}

(async () => {
  const { charts, closeUps, arrays } = JSON.parse(document.getElementById("chart-data").textContent);
  const holders = [...document.querySelectorAll("[data-chart], [data-close-ups]")];
  // Rows are matched to their close-ups by their order, so no sorting may come first.
  document.body.inert = true;
  const numbers = await Promise.all(arrays.map(unpack));
  for (const mark of charts.flatMap(chart => chart.panels).flatMap(panel => panel.marks))
    if (mark.arrays)
      mark.data = Object.fromEntries(Object.entries(mark.arrays).map(([name, n]) => [name, numbers[n]]));
  const views = holders.map(holder => {
    if (holder.dataset.closeUps) return showCloseUps(holder, closeUps[holder.dataset.closeUps], charts);
    const view = new ChartView(holder, charts[holder.dataset.chart]);
    return () => view;
  });
  document.body.inert = false;
  for (const [place, view] of views.entries()) {
    view().fit();
    new ResizeObserver(() => requestAnimationFrame(() => view().fit())).observe(holders[place]);
    holders[place].closest("details")?.addEventListener("toggle", () => view().fit());
    // The reader can use the first chart while the others are drawn.
    await new Promise(resume => setTimeout(resume));
  }
  document.body.dataset.ready = "true";
})();
