"use strict";
// Only one page of cards is ever in the document, so the size of the collection costs only the filtering.
const CARDS_A_PAGE = 60, OBJECTS_A_PAGE = 15, CARDS_AN_OBJECT = 4, OBJECTS_LISTED = 300;

const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const objects = data.objects.map(([id, name]) => ({ id, name, finds: [], shown: [] }));
// Finds come best first, and so do the copies of each: [score, x, y, x, y, ...].
for (const [object, folder, file, picture, width, height, reference, copies, times] of data.finds) {
  const path = data.folders[folder] + file;
  objects[object].finds.push({ path, folder, file, picture, width, height, reference, copies, times, score: copies[0][0] });
}
let threshold = data.minScore, page = 0;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const count = (n, one, many = one + "s") => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
const fold = text => text.normalize().toLowerCase();
const clock = seconds => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const source = picture => data.pictures[picture] ?? `${data.thumbnails}/${picture.slice(0, 2)}/${picture}.jpg`;
const addressOf = object => "#" + encodeURIComponent(object.id);
const photosIn = finds => new Set(finds.map(find => find.path)).size;

function linkTo(path) {
  const escaped = path.split("/").map(encodeURIComponent).join("/");
  return path.startsWith("gs://") ? escaped.replace("gs%3A//", "https://storage.cloud.google.com/") : "file://" + escaped;
}

function card(find) {
  const made = byId("card").content.cloneNode(true), part = selector => made.querySelector(selector);
  const svg = part("svg"), image = part("image"), copies = find.copies.filter(([score]) => score >= threshold);
  svg.setAttribute("viewBox", `0 0 ${find.width} ${find.height}`);
  svg.setAttribute("aria-label", find.file);
  image.setAttribute("width", find.width);
  image.setAttribute("height", find.height);
  if (find.picture) image.setAttribute("href", source(find.picture));
  const tone = score => score >= data.minScore ? "good" : "warn";
  const outlined = copies.filter(copy => copy.length > 1);
  // The photo is dimmed, and drawn again inside each outline.
  for (const [, ...points] of outlined) {
    const lit = svg.appendChild(image.cloneNode());
    lit.style.clipPath = `polygon(${points.map((value, i) => (i && i % 2 === 0 ? "," : "") + value + "px").join(" ")})`;
  }
  image.classList.toggle("dimmed", outlined.length > 0);
  for (const [score, ...points] of outlined) {
    const shape = document.createElementNS(svg.namespaceURI, "polygon");
    shape.setAttribute("class", "shape " + tone(score));
    shape.setAttribute("points", points.join(" "));
    svg.append(shape);
  }
  part(".photo").title = find.path;
  if (!find.path.startsWith("s3://")) part(".photo").href = linkTo(find.path); // A browser cannot sign a request to S3.
  if (find.reference === null) {
    part(".reference").textContent = "Marked by you";
  } else {
    const [name, picture] = data.references[find.reference];
    Object.assign(part(".reference img"), { src: source(picture), alt: "Matched reference " + name, title: name });
    part(".reference .name").textContent = name.split("/").pop();
  }
  Object.assign(part(".file"), { textContent: find.file, title: find.path });
  part(".badge").textContent = (Math.floor(find.score * 100 + 1e-6) / 100).toFixed(2);
  part(".badge").classList.add(tone(find.score));
  const notes = [
    copies.length > 1 && count(copies.length, "copy", "copies"),
    Array.isArray(find.times) ? find.times.map(clock).join("–") : find.times && `page ${find.times}`,
    data.folders[find.folder].split("/").slice(-3).join("/"),
  ];
  part(".note").textContent = notes.filter(Boolean).join(" · ");
  return made;
}

function section(object, finds, isPreview) {
  const heading = element("h2", {},
    element("span", { className: "name" }, object.name),
    element("small", { className: "muted" }, count(object.photos, "photo")));
  if (isPreview && finds.length < object.shown.length) heading.append(element("a", { href: addressOf(object) }, "Show all"));
  return element("section", {}, heading, element("div", { className: "grid" }, ...finds.map(card)));
}

function navigation(href, name, photos, isCurrent, reference = null) {
  const link = element("a", { href, title: name },
    element("span", { className: "name" }, name), element("span", { className: "muted number" }, photos.toLocaleString("en")));
  if (reference !== null) link.prepend(element("img", { loading: "lazy", alt: "", src: source(data.references[reference][1]) }));
  if (isCurrent) link.setAttribute("aria-current", "page");
  return link;
}

function show() {
  const words = fold(byId("search").value.trim());
  const seen = new Set();
  for (const object of objects) {
    const named = fold(object.name).includes(words) || fold(object.id).includes(words);
    object.shown = object.finds.filter(f => f.score >= threshold && (named || (f.folded ??= fold(f.path)).includes(words)));
    if (byId("order").value === "weakest") object.shown.reverse();
    object.photos = photosIn(object.shown);
    for (const find of object.shown) seen.add(find.path);
  }
  const found = objects.filter(object => object.photos).sort((a, b) => b.photos - a.photos);
  const absent = objects.filter(object => !object.photos);
  const chosen = objects.find(object => addressOf(object) === location.hash);
  // With few objects there is room for more of each.
  const preview = CARDS_AN_OBJECT * Math.max(1, Math.floor(OBJECTS_A_PAGE / found.length));
  const [items, size] = chosen ? [chosen.shown, CARDS_A_PAGE] : [found, OBJECTS_A_PAGE];
  const pages = Math.ceil(items.length / size), visible = items.slice(page * size, (page + 1) * size);

  byId("threshold").value = threshold.toFixed(2);
  byId("photos-found").textContent = seen.size.toLocaleString("en");
  byId("objects-found").textContent = found.length.toLocaleString("en");
  byId("objects").replaceChildren(
    navigation("#", "All objects", seen.size, !chosen),
    ...found.slice(0, OBJECTS_LISTED).map(o => navigation(addressOf(o), o.name, o.photos, o === chosen, o.finds[0].reference)));
  byId("finds").replaceChildren(
    ...(chosen ? [section(chosen, visible)] : visible.map(o => section(o, o.shown.slice(0, preview), true))));
  byId("nothing").hidden = items.length > 0;
  byId("pager").hidden = pages < 2;
  byId("place").textContent = `Page ${page + 1} of ${pages.toLocaleString("en")}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page + 1 >= pages;
  byId("absent").hidden = !absent.length || Boolean(words);
  byId("absent").firstChild.textContent = count(absent.length, "object") + " not found";
  byId("absent").lastChild.textContent = absent.map(object => object.name).join(", ");
}

function turnTo(number) {
  page = number;
  show();
  scrollTo(0, 0);
}

byId("score").value = threshold;
byId("score").oninput = event => { threshold = event.target.valueAsNumber; turnTo(0); };
byId("search").oninput = byId("order").onchange = window.onhashchange = () => turnTo(0);
byId("previous").onclick = () => turnTo(page - 1);
byId("next").onclick = () => turnTo(page + 1);
show();
