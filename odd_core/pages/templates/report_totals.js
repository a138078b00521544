// The chart. Its figures are those of `odd summary`, whatever the filter below it shows.
const BARS = 8;
const duration = seconds => seconds < 60 ? `${seconds.toFixed(1)} s` : clock(seconds);
const MEASURES = { photos: thousands, copies: thousands, share: percent, area: percent, seconds: duration };
let measure = "copies", showsAllTotals = false;

function showTotals() {
  const totals = [...data.totals].sort((a, b) => b[measure] - a[measure]), most = totals[0]?.[measure] || 1;
  const hasSeconds = totals.some(total => total.seconds);
  const measures = Object.keys(MEASURES).filter(name => name !== "seconds" || hasSeconds);
  for (const button of document.querySelectorAll("[data-measure]")) {
    button.parentNode.hidden = !measures.includes(button.dataset.measure);
    button.parentNode.ariaSort = button.dataset.measure === measure ? "descending" : null;
  }
  byId("bars").replaceChildren(...totals.slice(0, showsAllTotals ? Infinity : BARS).map(total => {
    const { name } = objects.get(total.object);
    return element("tr", {},
      element("th", { scope: "row" }, element("span", { className: "name", title: name }, name)),
      element("td", { className: "bar" }, element("div", { style: `width: ${100 * total[measure] / most}%` })),
      ...measures.map(each => element("td", { className: `number ${each === measure ? "charted" : ""}` },
        total[each] === null ? "–" : MEASURES[each](total[each]))));
  }));
  byId("all-totals").hidden = totals.length <= BARS;
  byId("all-totals").textContent = showsAllTotals ? "Show fewer" : `Show all ${thousands(totals.length)} objects`;
  const copies = totals.reduce((sum, total) => sum + total.copies, 0);
  for (const [id, value] of [["photos-found", data.withFinds], ["copies-found", copies], ["objects-found", totals.length]]) {
    byId(id).textContent = thousands(value);
  }
  const found = new Set(totals.map(total => total.object)), absent = enrolled.filter(object => !found.has(object.id));
  byId("absent").hidden = !absent.length;
  byId("absent").firstChild.textContent = `${count(absent.length, "object")} not found`;
  byId("absent").lastChild.textContent = absent.map(object => object.name).join(", ");
  byId("learn").hidden = !data.learnable.length;
  byId("learnable").textContent = data.learnable.length > 3 ? count(data.learnable.length, "object") : data.learnable.join(", ");
}

for (const button of document.querySelectorAll("[data-measure]")) {
  button.onclick = () => {
    measure = button.dataset.measure;
    showTotals();
  };
}
byId("all-totals").onclick = () => {
  showsAllTotals = !showsAllTotals;
  showTotals();
};
