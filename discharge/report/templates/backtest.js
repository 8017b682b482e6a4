function replayChart(days, observed, forecast, margin, measure) {
  // The paper's rule: a day fails only if the forecast is too high by more than the margin.
  const failed = observed.map((count, day) => (count !== null && forecast.point[day] - count > margin ? count : null));
  const passed = observed.map((count, day) => (failed[day] === null ? count : null));
  const total = (counts) => counts.filter((count) => count !== null).length;
  return {
    data: [
      ...band(days, forecast.q10, forecast.q90, "80% range", 0.16),
      { name: "Forecast", x: days, y: forecast.point, mode: "lines", line: { color: BLUE, width: 1.5, dash: "solid" } },
      { name: `Observed, successful (${total(passed)})`, x: days, y: passed, mode: "markers", cliponaxis: false, marker: { color: INK, size: 5, symbol: "circle" }, hovertemplate: "Observed: %{y}<extra></extra>" },
      { name: `Observed, unsuccessful (${total(failed)})`, x: days, y: failed, mode: "markers", cliponaxis: false, marker: { color: ORANGE, size: 8, symbol: "x" }, hovertemplate: "Observed: %{y}, unsuccessful<extra></extra>" },
    ],
    layout: {
      height: 360, hovermode: "x unified",
      xaxis: { type: "date", tickformat: "%-d %b", hoverformat: "%a %-d %b %Y", showgrid: false, range: [days[0], `${days.at(-1)} 12:00`] },
      yaxis: countAxis(measure),
    },
  };
}

function element(tag, ...content) {
  const made = document.createElement(tag);
  made.append(...content);
  return made;
}

painters.push((page, chosen) => {
  const content = dataOf(page);
  if (!content) return;
  const [measure, unit] = [chosen("measure"), chosen("unit")];
  const series = content.models[chosen("model")][measure];
  page.querySelector(".replay").hidden = !series;
  page.querySelector(".no-replay").hidden = Boolean(series);
  if (!series) return;
  const forecast = { point: series.point[unit], q10: series.q10[unit], q90: series.q90[unit] };
  plot(page.querySelector(".replay .chart"), replayChart(content.days, content.observed[measure][unit], forecast, series.margin[unit], content.measures[measure]));
  const figures = series.titles.map(([name, hint], at) => [name, hint, series.scores[unit][at]]).filter(([, , value]) => value);
  page.querySelector(".figures").replaceChildren(
    ...figures.map(([name, hint, value]) => element("div", element("dt", name, element("small", hint)), element("dd", value))),
  );
});
