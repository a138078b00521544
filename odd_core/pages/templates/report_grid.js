// The cards. Only one page of them is ever in the document, so the size of the collection costs only the filtering.
const CARDS_A_PAGE = 60, OBJECTS_LISTED = 300;
// `shown` changes only with the filter, so a card that has been marked stays where it is.
let shown = [], cursor = 0, cards = new Map(), cardsOrder;
const selected = new Set();
const current = () => shown[cursor];
const pageStart = () => cursor - cursor % CARDS_A_PAGE;
const headingOf = find => find?.object && HEADINGS[filter.order]?.(find);

function cardOf(find) {
  return Object.assign(element("figure", { className: "card", role: "option", tabIndex: -1 },
    element("div", { className: "close-up" },
      closeUpOf(find),
      scoreBadge(find),
      data.live && find.object && element("span", { className: "tick", title: "Select (Space)" }),
      element("span", { className: "standing" })),
    element("figcaption", {},
      referencePicture(find.reference ?? find.object?.reference),
      element("div", { className: "fill" },
        find.object && element("b", { className: "name", title: find.object.name }, find.object.name),
        element("span", { className: "name file muted", title: find.photo.path },
          [whereIn(find), find.photo.file].filter(Boolean).join(" · "))))), { find });
}

/** Bring a card up to date with its find's mark and selection. */
function paint(card) {
  const { find } = card, look = `${standing(find)} ${selected.has(find)}`;
  if (card.look === look) return;
  card.look = look;
  card.ariaSelected = selected.has(find);
  card.dataset.verdict = find.verdict ?? "";
  Object.assign(card.querySelector(".standing"), { textContent: standing(find), className: `standing ${toneOf(find)}` });
  card.querySelector("svg").replaceChildren(...find.outline.length ? [shadeAround(find), outlineOf(find)] : []);
}

function showCards() {
  const page = shown.slice(pageStart(), pageStart() + CARDS_A_PAGE), hadFocus = byId("finds").contains(document.activeElement);
  const known = [...cards.keys()];
  if (page.length !== known.length || page.some((find, i) => find !== known[i]) || cardsOrder !== filter.order) {
    cards = new Map(page.map(find => [find, cards.get(find) ?? cardOf(find)]));
    cardsOrder = filter.order;
    byId("finds").replaceChildren(...page.flatMap((find, i) => [
      ...headingOf(find) && headingOf(find) !== headingOf(page[i - 1]) ? [element("h2", { className: "name" }, headingOf(find))] : [],
      cards.get(find),
    ]));
  }
  for (const card of cards.values()) {
    paint(card);
    card.tabIndex = card.find === current() ? 0 : -1;
  }
  if (hadFocus) focusCard();
  const pages = Math.ceil(shown.length / CARDS_A_PAGE), number = pageStart() / CARDS_A_PAGE + 1;
  byId("nothing").hidden = shown.length > 0;
  byId("pager").hidden = pages < 2;
  byId("place").textContent = `Page ${thousands(number)} of ${thousands(pages)}`;
  // Not `disabled`, which would drop the focus.
  byId("previous").ariaDisabled = number === 1;
  byId("next").ariaDisabled = number === pages;
}

const focusCard = () => (cards.get(current()) ?? byId("finds")).focus({ preventScroll: true });

const links = new Map();  // of the objects in the list; each is made once, so that it keeps the focus

function linkOf(key, name, change, reference) {
  if (!links.has(key)) {
    links.set(key, element("button", { title: name, onclick: () => choose({ object: "", blanks: "", ...change }) },
      referencePicture(reference), element("span", { className: "name" }, name), element("span", { className: "muted number" })));
  }
  return links.get(key);
}

/** The numbers beside the objects and the statuses. */
function showCounts() {
  const chosen = objects.get(filter.object);
  const total = (some, status) => some.reduce((sum, { counts }) => STATUSES[status].reduce((n, verdict) => n + counts[verdict], sum), 0);
  for (const tab of byId("statuses").children) {
    tab.ariaPressed = !filter.blanks && tab.dataset.status === filter.status;
    tab.lastChild.textContent = thousands(total(chosen ? [chosen] : byName, tab.dataset.status));
  }
  byId("statuses").hidden = !data.live && filter.status === "all" && !total(byName, "confirmed") && !total(byName, "rejected");

  const listed = byName.filter(o => o === chosen || total([o], "all") || total([o], filter.status)).slice(0, OBJECTS_LISTED);
  const entries = [
    [linkOf("all", "All objects"), total(byName, filter.status), !chosen && !filter.blanks],
    ...listed.map(o => [linkOf(o, o.name, { object: o.id }, o.reference), total([o], filter.status), o === chosen]),
    ...data.live ? [[linkOf("blanks", "Photos without finds", { blanks: "1" }), blanks, Boolean(filter.blanks)]] : [],
  ];
  for (const [link, number, isCurrent] of entries) {
    link.lastChild.textContent = thousands(number);
    link.ariaCurrent = isCurrent;
  }
  const list = byId("objects"), focused = document.activeElement;
  if (entries.length !== list.children.length || entries.some(([link], i) => link !== list.children[i])) {
    list.replaceChildren(...entries.map(([link]) => link));
    if (list.contains(focused)) focused.focus({ preventScroll: true });
  }
}

function moveTo(index) {
  cursor = clamp(index, 0, Math.max(shown.length - 1, 0));
  show();
  if (!viewer.open) focusCard();
  cards.get(current())?.scrollIntoView({ block: "nearest" });
}

/** The place of the card above or below the current one. */
function neighbour(step) {
  const from = cards.get(current());
  let index = cursor + step, line;
  for (let card; (card = cards.get(shown[index])); index += step) {
    if (card.offsetTop === from.offsetTop) continue;
    if (card.offsetTop !== (line ??= card.offsetTop)) return index - step;
    if (step * (card.offsetLeft - from.offsetLeft) >= 0) return index;
  }
  return line === undefined ? index : index - step;
}

function turnPage(step) {
  const start = pageStart() + step * CARDS_A_PAGE;
  if (start >= 0 && start < shown.length) moveTo(start);
}
