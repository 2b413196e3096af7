// One panel of a chart, in Plotly's terms. The marks are those of document/_marks.py.

const COLOURS = { ink: "#1c2430", soft: "#566173", grid: "#e9ecf1" };
const LEFT_MARGIN = 62;
const DAY = 86_400_000;
const LETTER_PIXELS = 6.5;

// Plotly reads some HTML in its strings, and users' names must stay text.
const plain = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const faint = (colour, opacity) => colour + Math.round(255 * opacity).toString(16).padStart(2, "0");
// Plotly would show a number in the reader's zone, and shows a string as it stands.
const offsetAt = (time, zone) => zone.offsets[Math.max(search(zone.from, time + 1) - 1, 0)] ?? 0;
const dateText = (time, zone) => new Date(time + offsetAt(time, zone)).toISOString().slice(0, -1);

function dateValue(text, zone) {
  const local = Date.parse(`${text.length > 10 ? text.replace(" ", "T") : `${text}T00:00`}Z`);
  return local - offsetAt(local - offsetAt(local, zone), zone);
}

// Long names differ at their ends, so it is the middle that goes.
function shortened(name, most) {
  const letters = [...name];
  if (letters.length <= most) return name;
  return `${letters.slice(0, most >> 1).join("")}…${letters.slice(-((most - 1) >> 1)).join("")}`;
}

function onTwoLines(name, most) {
  // A remark in brackets gets the second line to itself.
  const cut = name.length <= most ? -1 : name.includes(" (") ? name.indexOf(" (") : name.lastIndexOf(" ", most);
  const lines = cut > 0 ? [name.slice(0, cut), name.slice(cut + 1)] : [name];
  return lines.map(line => plain(shortened(line, most))).join("<br>");
}

// Each takes a mark, a function that gives its columns, and the view. Each returns
// traces, in which x is the index and y the values.
const TRACES = {
  Line: (mark, column, view) => [{
    y: column("y"),
    mode: mark.shape ? "lines+markers" : "lines",
    line: { color: mark.colour, width: mark.width, dash: mark.dashed ? "dash" : "solid" },
    marker: { symbol: mark.shape || "circle", size: 7, maxdisplayed: view.rows.length <= 24 ? 0 : 5 + (view.place % 4) },
    ...(mark.filled ? { fill: "tozeroy", fillcolor: faint(mark.colour, 0.12) } : {}),
  }],

  Points(mark, column, view) {
    const y = column("y");
    const whiskers = mark.data.low && {
      array: column("high").map((high, n) => high - y[n]),
      arrayminus: column("low").map((low, n) => y[n] - low),
      color: faint(mark.colour, 0.55), thickness: 2, width: 0,
    };
    const few = view.rows.length < view.pixels / 12;
    const hollow = mark.shape.endsWith("open");
    // Among many, small and faint markers leave the curve under them visible.
    const look = few
      ? { size: 10, ...(hollow ? {} : { line: { color: "white", width: 1 } }) }
      : { size: hollow ? 3 : view.pixels < 500 ? 4 : 6, opacity: hollow ? 0.4 : 0.8 };
    return [{
      y, mode: "markers", error_y: whiskers, cliponaxis: false,
      marker: { color: mark.colour, symbol: mark.shape, ...look },
    }];
  },

  Bars: (mark, column, view) => [{
    type: "bar", y: column("y"), base: mark.data.base && column("base"),
    marker: { color: mark.colour, line: { color: mark.colour, width: view.panel.over_time ? 0.7 : 0 } },
    width: view.panel.names.length ? view.panel.bar_width : view.panel.over_time ? 0.8 * (mark.step || DAY) : undefined,
    text: mark.labels.length ? view.rows.map(n => plain(mark.labels[n])) : undefined,
    textposition: "outside", cliponaxis: false, constraintext: "none",
  }],

  Band: (mark, column) => ["low", "high"].map(end => ({
    y: column(end), name: plain(`${mark.name} ${end}`), mode: "lines", line: { width: 0 },
    ...(end == "high" ? { fill: "tonexty", fillcolor: faint(mark.colour, 0.14) } : {}),
  })),

  Candles(mark, column, view) {
    const { x } = mark.data;
    const steps = view.rows.slice(1).map((row, n) => x[row] - x[view.rows[n]]).sort((a, b) => a - b);
    // Candles with others left out between them would look like a market with gaps.
    const sparse = mark.thinned && steps[steps.length >> 1] > 1.5 * mark.usual_step;
    const closes = { y: column("close"), name: "Close", mode: "lines", line: { color: mark.colour, width: 1 } };
    if (sparse || view.rows.length > view.pixels / 3) return [closes];
    // Grey, hollow for a rise, so that the colours of the fills stand out.
    const look = fillcolor => ({ line: { color: COLOURS.soft, width: 1 }, fillcolor });
    const candles = {
      type: "candlestick", increasing: look("white"), decreasing: look(COLOURS.soft),
      open: column("open"), high: column("high"), low: column("low"), close: column("close"),
    };
    // A thin market's few, flat candles are specks, so a line joins them.
    const specks = x[view.rows.at(-1)] - x[view.rows[0]] > 2 * mark.step * view.rows.length;
    const joined = { ...closes, line: { color: "#9aa5b4", width: 1, shape: "hv" }, hoverinfo: "skip" };
    return specks ? [joined, candles] : [candles];
  },
};

function tracesOf(mark, view) {
  const column = name => view.rows.map(n => (Number.isFinite(mark.data[name][n]) ? mark.data[name][n] : null));
  const x = view.panel.over_time ? column("x").map(time => dateText(time, view.panel.zone)) : column("x");
  const format = mark.kind == "Points" && view.panel.over_time && !mark.data.low ? ",.12~r" : ",.7~r";
  return TRACES[mark.kind](mark, column, view).map(own => {
    const trace = { x, name: plain(mark.name), yhoverformat: format, ...own };
    if (!view.panel.names.length) return trace;
    // Names run down the side, so the axes change places.
    const hovertext = x.map((row, n) =>
      `${plain(view.panel.names[Math.round(row)])}: ${Number(trace.y[n]?.toPrecision(6))}`);
    const turned = { x: trace.y, y: x, error_x: trace.error_y, error_y: undefined };
    return { ...trace, ...turned, orientation: "h", hovertext, hoverinfo: "text+name" };
  });
}

function shapeOf(mark, panel) {
  const place = value => (panel.over_time ? dateText(value, panel.zone) : value);
  const upright = { yref: "paper", y0: 0, y1: 1, layer: "between" };
  if (mark.kind == "Span")
    return { type: "rect", x0: place(mark.start), x1: place(mark.end), ...upright,
             fillcolor: faint(mark.colour, 0.16), line: { width: 0 } };
  const line = { color: mark.colour, width: 1.2, dash: mark.dashed ? "dash" : "solid" };
  if (mark.on_index || panel.names.length)
    return { type: "line", x0: place(mark.at), x1: place(mark.at), ...upright, line };
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: mark.at, y1: mark.at, layer: "between", line };
}

// Returns room for the longest value on any panel's axis, so that their dates line up.
function leftMargin(panels) {
  const largest = values => values.reduce((most, value) => (Math.abs(value) > most ? Math.abs(value) : most), 0);
  const curves = panels.filter(panel => panel.over_time).flatMap(panel => panel.marks)
    .filter(mark => mark.kind == "Line" || mark.kind == "Candles");
  const letters = curves.map(({ data }) =>
    largest(data.y ?? data.close).toLocaleString("en-US", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }).length);
  return Math.min(Math.max(LEFT_MARGIN, 7.5 * Math.max(0, ...letters) + 20), 122);
}

function baseLayout(panel, width) {
  const axis = { fixedrange: true, zeroline: false, gridcolor: COLOURS.grid, automargin: true };
  const title = text => ({ text: plain(text), standoff: 6, font: { size: 12 } });
  return {
    width, height: 100 * panel.inches, showlegend: false, barmode: "overlay", dragmode: false,
    margin: { l: LEFT_MARGIN, r: 22, t: 8, b: 26 },
    font: { family: getComputedStyle(document.body).fontFamily, size: 11.5, color: COLOURS.soft },
    hovermode: panel.names.length ? "closest" : "x unified",
    hoverlabel: { namelength: 30, bgcolor: "white", font: { color: COLOURS.ink } },
    xaxis: { ...axis, showgrid: false, showline: true, linecolor: "#aab3c0", title: title(panel.index_label) },
    yaxis: { ...axis, title: title(panel.row_label) },
  };
}

function nameRows(layout, panel, width) {
  const tickvals = positions(0, panel.names.length);
  const ticktext = panel.names.map(name => onTwoLines(name, width < 500 ? 19 : 34));
  Object.assign(layout.yaxis, { tickvals, ticktext, range: [tickvals.length - 0.5, -0.5], showgrid: false });
  Object.assign(layout.xaxis, { showgrid: true, nticks: width < 500 ? 4 : 9, tickangle: 0 });
  layout.yaxis.ticklabelstandoff = 6;
  // Plotly leaves no room for labels outside the bars.
  const labelled = panel.marks.filter(mark => mark.labels?.length);
  if (!labelled.length) return;
  const ends = panel.marks.filter(mark => mark.kind == "Bars").flatMap(({ data }) =>
    [...data.y].flatMap((y, n) => [data.base?.[n] ?? 0, (data.base?.[n] ?? 0) + y])).filter(Number.isFinite);
  const [low, high] = [Math.min(0, ...ends), Math.max(0, ...ends)];
  const letters = Math.max(...labelled.flatMap(mark => mark.labels.map(label => label.length)));
  const share = Math.min(0.33, (LETTER_PIXELS * letters + 8) / (width - (width < 500 ? 140 : 240)));
  const room = ((high - low || 1) * share) / (1 - 2 * share);
  const falls = labelled.some(mark => mark.data.y.some(y => y < 0));
  layout.xaxis.range = [low - (falls ? room : 0), high + room];
}

function heatMap(mark, panel, width) {
  const layout = baseLayout(panel, width);
  const values = [...mark.data.y].map(value => (Number.isFinite(value) ? value : null));
  const z = mark.rows.map((_, row) => values.slice(row * mark.columns.length, (row + 1) * mark.columns.length));
  const reach = mark.reach ?? (Math.max(...values.map(Math.abs)) || 1);
  const [across, down] = [(width - 150) / mark.columns.length, (layout.height - 70) / mark.rows.length];
  const ticks = (labels, step) => {
    const tickvals = positions(0, labels.length).filter(n => n % Math.ceil(step) == 0);
    return { tickvals, ticktext: tickvals.map(n => plain(shortened(labels[n], 13))), showgrid: false, showline: false };
  };
  const longest = LETTER_PIXELS * (1 + Math.min(13, Math.max(...mark.columns.map(label => label.length))));
  // A reader can fill in numbers that are skipped, but not names.
  const upright = longest > across && mark.columns.some(label => Number.isNaN(Number(label)));
  Object.assign(layout.xaxis, ticks(mark.columns, (upright ? 15 : longest) / across), { tickangle: upright ? -90 : 0 });
  Object.assign(layout.yaxis, ticks(mark.rows, 16 / down), { autorange: "reversed" });
  if (upright) layout.height += longest;
  if (mark.framed) {
    const [row, column] = mark.framed;
    layout.shapes = [{ type: "rect", x0: column - 0.5, x1: column + 0.5, y0: row - 0.5, y1: row + 0.5,
                       line: { color: "black", width: 2.5 } }];
  }
  const digits = across > 70 ? 2 : reach >= 100 ? 0 : reach >= 10 ? 1 : 2;
  const fits = across >= LETTER_PIXELS * (2 + reach.toFixed(digits).length) && down >= 16;
  const trace = {
    type: "heatmap", z, zmin: -reach, zmax: reach, xgap: 1, ygap: 1, hoverongaps: false, hoverinfo: "text",
    colorscale: [[0, "#c8500a"], [0.5, "#f7f7f7"], [1, "#1f78b4"]],
    colorbar: { thickness: 8, outlinewidth: 0, xpad: 4, nticks: 3 }, showscale: !fits,
    hovertext: z.map((cells, row) => cells.map((cell, n) =>
      plain(`${panel.row_label} ${mark.rows[row]}, ${panel.index_label} ${mark.columns[n]}: ${Number(cell?.toPrecision(6))}`))),
    text: z.map(cells => cells.map(cell => cell?.toFixed(digits) ?? "")),
    texttemplate: fits ? "%{text}" : "", textfont: { size: 11.5 },
  };
  return { traces: [trace], layout: { ...layout, hovermode: "closest" } };
}

// Returns the traces and layout of the marks that are shown, between the times `range`.
function figureOf(panel, shown, range, width, left) {
  if (panel.marks[0]?.kind == "HeatMap") return heatMap(panel.marks[0], panel, width);
  const layout = baseLayout(panel, width);
  const pixels = width - left;
  layout.margin.l = left;
  let crowded = false;
  const traces = shown.filter(mark => mark.data).flatMap((mark, place) => {
    const view = panel.over_time ? visible(mark, range, pixels) : { rows: positions(0, mark.data.x.length) };
    crowded ||= view.crowded;
    return tracesOf(mark, { ...view, panel, pixels, place });
  });
  layout.shapes = shown.filter(mark => !mark.data && ("at" in mark || "start" in mark)).map(mark => shapeOf(mark, panel));
  // Left to itself Plotly writes 1.5M, which suits a volume but hides a price's digits.
  if (!shown.some(mark => mark.kind == "Bars")) layout.yaxis.tickformat = panel.log_values ? "~g" : ",~r";
  layout.yaxis.nticks = Math.round(2 + 2 * panel.inches);
  if (panel.log_values) {
    const values = traces.flatMap(trace => trace.y).filter(value => value > (panel.lowest ?? 0));
    const [low, high] = [Math.min, Math.max].map(pick => values.reduce((a, b) => pick(a, b), values[0] ?? 1));
    const decades = Math.log10(high / low);
    Object.assign(layout.yaxis, { type: "log", dtick: Math.max(1, Math.ceil(decades / layout.yaxis.nticks)) });
  }
  if (panel.log_index) Object.assign(layout.xaxis, { type: "log", dtick: "D2", tickformat: "~g", tickangle: 0 });
  if ("lowest" in panel) layout.yaxis.autorangeoptions = { clipmin: panel.lowest };
  if (panel.names.length) nameRows(layout, panel, width);
  if (panel.over_time) {
    const fast = panel.marks.some(mark => mark.step > 0 && mark.step < 1000);
    Object.assign(layout.xaxis, {
      type: "date", range: range.map(time => dateText(time, panel.zone)), fixedrange: false, rangeslider: { visible: false },
      nticks: Math.round(pixels / 90) + 1, tickangle: 0, hoverformat: `%Y-%m-%d %H:%M:%S${fast ? ".%L" : ""}`,
    });
    // On a touch screen a drag must scroll the page, so the buttons do the zooming.
    layout.dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
    layout.margin.b = 38;
  }
  return { traces, layout, crowded };
}
