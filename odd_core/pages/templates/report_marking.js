// Marks. The page shows each at once, and sends them to the server one after another.
const POLL_MS = 10_000, CHOICES_LISTED = 50;
const picker = byId("picker");
let sending = Promise.resolve(), unsent = 0, updates = [];
const optimistic = new Set();  // finds that show a verdict which the server has not answered for

const tell = text => document.querySelectorAll(".told").forEach(line => line.textContent = text);

function complain(text) {
  byId("problem-text").textContent = text;
  byId("problem").showModal();
}

/** The finds that a key marks. None while the large view is on another page or moment than the find. */
function targets() {
  if (selected.size && !viewer.open) return [...selected];
  const find = current();
  return find?.object && !(viewer.open && viewedFrame !== (frameOf(find) ?? viewedFrame)) ? [find] : [];
}

/** `done` gives what to say once the action is stored. */
function send(action, done) {
  unsent++;
  tell("Saving…");
  sending = sending.then(async () => {
    let said = "Not saved";
    try {
      const response = await fetch("marks", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(action) });
      if (response.ok) {
        updates.push(await response.json());
        said = done(updates.at(-1));
      } else {
        complain(await response.text());
      }
    } catch {
      complain("The review has ended. Run `odd review` again, and open its new link. Earlier marks are safe.");
    }
    if (--unsent === 0) reconcile(said);
  });
}

/** Replace optimistic updates by the server's answers. Done any sooner, an answer would hide a later update. */
function reconcile(said) {
  for (const find of optimistic) find.verdict = find.details.verdict;
  optimistic.clear();
  const here = current(), last = updates.at(-1);
  // A renamed find has its card already. A second one would shift the others.
  if (updates.flatMap(unpack).some(find => find.isGone || !find.details.was)) {
    const kept = new Set(shown);
    shown = filtered(kept).filter(find => kept.has(find) || !find.details.was);
    cursor = shown.includes(here) ? shown.indexOf(here) : Math.min(cursor, Math.max(shown.length - 1, 0));
    for (const find of selected) if (find.isGone) selected.delete(find);
  }
  updates = [];
  if (last) {
    Object.assign(data, { totals: last.totals, withFinds: last.withFinds, learnable: last.learnable });
    keepingScroll(showTotals);
  }
  const undone = last?.target ? shown.findIndex(find => find.id === last.target[1] && find.photo.picture === last.target[0]) : -1;
  undone < 0 ? show() : moveTo(undone);
  showCounts();
  tell(said);
}

/** The cards stay put when what lies above them changes its height. */
function keepingScroll(change) {
  const top = () => byId("finds").getBoundingClientRect().top, before = top();
  change();
  if (scrollY) scrollBy(0, top() - before);
}

function mark(action, object) {
  const marked = targets().filter(find => object !== find.object && (action !== "clear" || find.verdict));
  if (!marked.length) return;
  for (const find of marked) {
    find.verdict = { confirm: "confirmed", reject: "rejected", rename: "rejected" }[action];
    optimistic.add(find);
  }
  const what = marked.length > 1 ? count(marked.length, "find") : marked[0].object.name;
  const said = { confirm: `Confirmed ${what}`, reject: `Rejected ${what}`, rename: `Renamed ${what} to ${object?.name}`, clear: `Cleared ${what}` };
  send({ action, object: object?.id, finds: marked.map(find => [find.photo.picture, find.id]) }, () => `${said[action]}. Saved.`);
  if (!viewer.open) selected.clear();
  // On to the next find without a mark. Among marked ones, simply to the next.
  const next = shown.findIndex((find, i) => i >= cursor && !find.verdict);
  moveTo(action === "clear" ? cursor : next < 0 ? cursor + 1 : next);
}

const undo = () => send({ action: "undo" }, update => update.undone ? "Undone." : "Nothing left to undo. U clears an earlier mark.");

/** Ask for an object. Those in `likely` come first, so that Enter alone is often enough. */
function pick(title, likely, excluded, then) {
  const ranked = [...new Set([...likely.filter(object => enrolled.includes(object)), ...enrolled])].filter(object => object !== excluded);
  const search = byId("picker-search"), list = byId("choices");
  const take = object => { picker.close(); then(object); };
  let active = 0;
  const highlight = index => {
    active = clamp(index, 0, list.children.length - 1);
    [...list.children].forEach((choice, i) => choice.ariaCurrent = i === active);
    list.children[active]?.scrollIntoView({ block: "nearest" });
  };
  search.oninput = () => {
    const words = fold(search.value.trim()), fitting = ranked.filter(object => object.folded.includes(words));
    fitting.sort((a, b) => b.folded.startsWith(words) - a.folded.startsWith(words));
    list.replaceChildren(...fitting.slice(0, CHOICES_LISTED).map(object => element("button", { onclick: () => take(object) },
      referencePicture(object.reference), element("span", { className: "name" }, object.name),
      enrolled.indexOf(object) < 9 && element("kbd", { title: "This key renames without asking" }, enrolled.indexOf(object) + 1))));
    highlight(0);
  };
  search.onkeydown = event => {
    // A digit is its object's key, unless a name begins with it.
    const numbered = !search.value && !enrolled.some(object => object.folded.startsWith(event.key)) && enrolled[event.key - 1];
    const action = numbered ? () => take(numbered) : {
      ArrowDown: () => highlight(active + 1), ArrowUp: () => highlight(active - 1),
      Enter: () => list.children[active]?.click(), Escape: () => picker.close(),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  };
  byId("picker-title").textContent = title;
  search.value = "";
  picker.showModal();
  search.focus();
  search.oninput();
}

function rename() {
  const [first, ...more] = targets();
  if (!first) return;
  const [x, y, width, height] = bounds(first.outline);
  const isRival = other => {
    const [left, top, across, down] = bounds(other.outline);
    return Math.abs(2 * (left - x) + across - width) < width && Math.abs(2 * (top - y) + down - height) < height;
  };
  const rivals = first.photo.finds.filter(isRival).map(other => other.object);
  pick(more.length ? `These ${thousands(more.length + 1)} finds are…` : `This is not ${first.object.name}, but…`,
    rivals, more.length ? null : first.object, object => mark("rename", object));
}

function setDrawing(isOn) {
  viewer.classList.toggle("drawing", isOn);
  byId("draw").ariaPressed = isOn;
  stage.dropSketch();
  stage.ondraw = !isOn ? null : box => {
    const { photo, details } = viewed, frame = viewedFrame ?? null;
    const where = { picture: photo.picture, box, page: details.page ? frame : null, moment: details.page ? null : frame };
    pick("This is…", [viewed.object, ...photo.finds.map(find => find.object)], null,
      object => send({ action: "draw", object: object.id, ...where }, () => `Added ${object.name}. Saved.`));
  };
}

function draw() {
  if (!viewer.open) openViewer();
  if (!viewer.open) return;
  setDrawing(!stage.ondraw);
  if (stage.ondraw) stage.fit(false);
}

function select(from, to, isOn) {
  for (const find of shown.slice(Math.min(from, to), Math.max(from, to) + 1)) {
    if (find.object) isOn ? selected.add(find) : selected.delete(find);
  }
  show();
}

function extendTo(index) {
  select(cursor, clamp(index, 0, shown.length - 1), true);
  moveTo(index);
}

function showActions() {
  byId("selection").hidden = !selected.size;
  byId("selected").textContent = `${thousands(selected.size)} selected`;
  byId("select-all").hidden = selected.size >= shown.length;
  byId("select-all").textContent = `Select all ${thousands(shown.length)}`;
  byId("to-learn").hidden = !data.learnable.length || selected.size > 0;
  const marked = targets();
  for (const button of document.querySelectorAll(".verdict")) button.ariaDisabled = !marked.length;
  for (const button of document.querySelectorAll(".clear")) button.ariaDisabled = !marked.some(find => find.verdict);
}

// A key that is held down must not mark a whole page unseen.
const once = action => event => event.repeat || action();
const MARKING_KEYS = {
  y: once(() => mark("confirm")), n: once(() => mark("reject")), u: once(() => mark("clear")),
  r: rename, d: draw, z: once(undo), Ctrlz: once(undo),
  ...Object.fromEntries(enrolled.slice(0, 9).map((object, i) => [i + 1, once(() => mark("rename", object))])),
};
const selectPage = () => select(pageStart(), pageStart() + CARDS_A_PAGE - 1, true);
const SELECTING_KEYS = {
  " ": () => select(cursor, cursor, !selected.has(current())), a: selectPage, Ctrla: selectPage,
  Escape: () => { selected.clear(); moveTo(cursor); },
  ShiftArrowLeft: () => extendTo(cursor - 1), ShiftArrowRight: () => extendTo(cursor + 1),
  ShiftArrowUp: () => extendTo(neighbour(-1)), ShiftArrowDown: () => extendTo(neighbour(1)),
};

byId("select-all").onclick = () => { select(0, shown.length, true); focusCard(); };
byId("to-learn").onclick = () => byId("learn").querySelector("button").focus();
byId("reload").onclick = () => location.reload();
picker.addEventListener("close", () => stage.dropSketch());
viewer.addEventListener("close", () => viewer.open || setDrawing(false));
addEventListener("beforeunload", event => unsent && event.preventDefault());

async function poll() {
  const status = !document.hidden && !unsent && await fetch(`status?version=${data.version}`).then(answer => answer.json()).catch(() => null);
  if (status) {
    keepingScroll(() => {
      byId("outdated").hidden = !status.outdated;
      byId("unpublished").hidden = !status.problem;
      byId("unpublished").lastChild.textContent = status.problem;
    });
  }
}
setInterval(poll, POLL_MS);
addEventListener("focus", poll);
