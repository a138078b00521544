// Joins the parts: the filter's controls, the keys, and the address, which holds the filter and the place.
// Browsers refuse a page that changes its address too often, as one does under a key that is held down.
const SAVES_AT_ONCE = 60, SAVES_FORGOTTEN_MS = 10_000, SAVE_LATER_MS = 300;
let savingPlace, recentSaves = 0;

function show() {
  showCards();
  if (viewer.open) showViewer();
  if (data.live) showActions();
  clearTimeout(savingPlace);
  recentSaves < SAVES_AT_ONCE ? savePlace() : savingPlace = setTimeout(savePlace, SAVE_LATER_MS);
}

function savePlace() {
  const changed = Object.entries(filter).filter(([name, value]) => value !== DEFAULT_FILTER[name]), find = current();
  const place = find ? { photo: find.photo.path, find: find.id, ...viewer.open && { large: 1 } } : {};
  const hash = "#" + new URLSearchParams([...changed, ...Object.entries(place)]);
  if (hash === location.hash) return;
  history.replaceState(null, "", hash);
  recentSaves++;
  setTimeout(() => recentSaves--, SAVES_FORGOTTEN_MS);
}

function restorePlace() {
  const saved = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  for (const [name, usual] of Object.entries(DEFAULT_FILTER)) filter[name] = saved[name] ?? usual;
  filter.score = clamp(Number(filter.score) || 0, 0, 1);
  if (!Object.hasOwn(ORDERS, filter.order)) filter.order = DEFAULT_FILTER.order;
  if (!Object.hasOwn(STATUSES, filter.status)) filter.status = DEFAULT_FILTER.status;
  byId("score").value = filter.score;
  byId("search").value = filter.words;
  byId("order").value = filter.order;
  refilter();
  const index = shown.findIndex(find => find.photo.path === saved.photo && String(find.id) === saved.find);
  const start = index < 0 && data.live ? shown.findIndex(find => !find.verdict) : index;
  if (start > 0) moveTo(start);
  if (index >= 0 && saved.large) openViewer();
}

/** The page never scrolls for this, and never gets so short that the browser would have to. */
function refilter(change) {
  setFilter(change);
  byId("threshold").value = filter.score.toFixed(2);
  byId("listing").style.minHeight = `${Math.max(innerHeight - byId("listing").getBoundingClientRect().top, 0)}px`;
  selected.clear();
  shown = filtered();
  cursor = 0;
  show();
  showCounts();
}

/** Turn to another object or status, from its first card. */
function choose(change) {
  if (byId("layout").getBoundingClientRect().top < 0) byId("browser").scrollIntoView();
  refilter(change);
  focusCard();
}

const stepKeys = { ArrowLeft: () => moveTo(cursor - 1), ArrowRight: () => moveTo(cursor + 1), "?": () => byId("help").showModal() };
const gridKeys = {
  ...stepKeys, ...data.live && { ...MARKING_KEYS, ...SELECTING_KEYS },
  ArrowUp: () => moveTo(neighbour(-1)), ArrowDown: () => moveTo(neighbour(1)),
  PageUp: () => turnPage(-1), PageDown: () => turnPage(1), Home: () => moveTo(0), End: () => moveTo(shown.length),
  Enter: openViewer, "/": () => byId("search").focus(),
};
const viewerKeys = {
  ...stepKeys, ...stage.keys, ...data.live && MARKING_KEYS,
  Enter: closeViewer, Escape: () => stage.ondraw ? setDrawing(false) : closeViewer(),
};
bindKeys(() => document.querySelector("dialog.small[open]") ? {} : viewer.open ? viewerKeys : gridKeys);

byId("finds").onclick = event => {
  const card = event.target.closest(".card");
  if (!card) return;
  const index = shown.indexOf(card.find, pageStart());
  if (data.live && event.shiftKey) return extendTo(index);
  moveTo(index);
  const isSelecting = data.live && (event.target.matches(".tick") || event.ctrlKey || event.metaKey || selected.size);
  isSelecting ? select(index, index, !selected.has(card.find)) : openViewer();
};
byId("score").oninput = event => refilter({ score: event.target.valueAsNumber });
byId("search").oninput = event => refilter({ words: event.target.value });
byId("search").onkeydown = event => {
  if (event.key !== "Enter") return;
  event.stopPropagation();
  moveTo(cursor);
};
byId("order").onchange = event => refilter({ order: event.target.value });
for (const tab of byId("statuses").children) tab.onclick = () => choose({ status: tab.dataset.status, blanks: "" });
addEventListener("hashchange", restorePlace);

history.scrollRestoration = "manual";
showTotals();
restorePlace();
if (!viewer.open) focusCard();
