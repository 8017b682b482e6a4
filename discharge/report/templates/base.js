const BLUE = "#0b62a4", ORANGE = "#c75300", GREY = "#7b8794", INK = "#16222e";
// After Okabe and Ito. Dashes and markers tell the lines apart without colour.
const COLOURS = [BLUE, ORANGE, "#008a64", "#b5578f", "#3fa3dc", "#c99000", INK, GREY];
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "x", "triangle-down", "star"];
const AXIS = {
  automargin: true, fixedrange: true, zeroline: false, gridcolor: "#e9edf1", linecolor: "#b9c4cf",
  ticklabelstandoff: 4, title: { standoff: 10, font: { size: 12 } },
};
const TEMPLATE = {
  layout: {
    colorway: COLOURS,
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#3d4a57" },
    margin: { l: 8, r: 12, t: 12, b: 8 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal", maxheight: 0.5 },
    hoverlabel: { bgcolor: "#fff", bordercolor: "#b9c4cf", font: { color: INK }, namelength: -1 },
    xaxis: AXIS, yaxis: AXIS,
  },
  data: {
    scatter: Array.from({ length: 16 }, (_, at) => ({
      line: { width: 2, dash: DASHES[at % DASHES.length] },
      marker: { symbol: SYMBOLS[at % SYMBOLS.length] },
    })),
  },
};

// Plotly reads tags and links in text, so all text is escaped but our own format strings.
function asText(value, key) {
  if (Array.isArray(value)) return value.map((item) => asText(item, key));
  if (value && typeof value === "object")
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, asText(item, name)]));
  if (typeof value !== "string" || key === "hovertemplate" || key === "tickformat") return value;
  return value.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
}

async function plot(element, figure) {
  const { data, layout } = asText(figure);
  const sized = { height: 300, ...layout, width: element.clientWidth, template: TEMPLATE };
  await Plotly.react(element, data, sized, { displayModeBar: false });
  for (const svg of element.querySelectorAll(".main-svg"))
    svg.setAttribute("viewBox", `0 0 ${sized.width} ${sized.height}`);
}

// A shaded range. Each unbroken run of days is its own outline, so that gaps stay empty.
function band(days, low, high, name, shade) {
  const runs = [[]];
  days.forEach((_, day) => (low[day] === null ? runs.push([]) : runs.at(-1).push(day)));
  const outline = (there, back) =>
    runs.filter((run) => run.length).flatMap((run) => [...run.map(there), ...run.map(back).reverse(), null]);
  const [x, y] = [outline((d) => days[d], (d) => days[d]), outline((d) => low[d], (d) => high[d])];
  const unseen = { mode: "lines", line: { width: 0 } };
  const text = low.map((count, day) => `${name}: ${count} to ${high[day]}`);
  return [
    { ...unseen, name, x, y, fill: "toself", fillcolor: `rgba(11,98,164,${shade})`, hoverinfo: "skip" },
    { ...unseen, x: days, y: high, text, showlegend: false, hovertemplate: "%{text}<extra></extra>" },
  ];
}

const countAxis = (measure) =>
  measure === "occupancy"
    ? { title: { text: "Patients at midnight" }, rangemode: "nonnegative" }
    : { title: { text: `${measure[0].toUpperCase()}${measure.slice(1)} a day` }, rangemode: "tozero" };

const dataOf = (page) => (page.data ??= JSON.parse(page.querySelector("script.data")?.text ?? "null"));
const isShown = (element) => element.checkVisibility?.() ?? element.offsetParent !== null;
const pageOf = (element) => element.closest(".page") ?? document.body;
// Functions that draw a page's own charts from its `chosen` controls.
const painters = [];

function draw() {
  const page = document.querySelector(".page:not([hidden])") ?? document.body;
  for (const source of page.querySelectorAll("script.figure")) {
    const chart = source.previousElementSibling;
    if (isShown(chart) && chart.layout?.width !== chart.clientWidth) plot(chart, JSON.parse(source.text));
  }
  for (const paint of painters) paint(page, (name) => page.chosen?.[name] ?? 0);
}

function choose(page, name, value) {
  page.chosen = { ...page.chosen, [name]: Number(value) };
  page.setAttribute(`data-chosen-${name}`, value);
  for (const control of page.querySelectorAll(`[data-switch="${name}"]`)) {
    if (control.matches("select")) control.value = value;
    else control.setAttribute("aria-pressed", control.value === value);
  }
  for (const panel of page.querySelectorAll(`[data-panel="${name}"]`))
    panel.hidden = panel.dataset.value !== value;
  draw();
}

function showPage() {
  const pages = [...document.querySelectorAll(".page")];
  const wanted = pages.find((page) => `#${page.id}` === location.hash) ?? pages[0];
  for (const page of pages) page.hidden = page !== wanted;
  draw();
}

function start() {
  for (const [type, selector] of [["click", "button[data-switch]"], ["change", "select[data-switch]"]])
    addEventListener(type, ({ target }) => {
      if (target.matches(selector)) choose(pageOf(target), target.dataset.switch, target.value);
    });
  // A browser may restore a menu's last choice on reload, without the panels that go with it.
  for (const menu of document.querySelectorAll("select[data-switch]")) menu.autocomplete = "off";
  addEventListener("hashchange", () => { showPage(); scrollTo(0, 0); });
  addEventListener("toggle", draw, true);
  addEventListener("resize", draw);
  showPage();
}
