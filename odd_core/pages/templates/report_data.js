// The finds, as gallery.py packs them, and which of them the user's filter shows.
const data = JSON.parse(byId("data").textContent);
const fold = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const objects = new Map(), photos = new Map();
let finds = [], sortedBy = null, blanks = 0;
/** The test of the score and the words, which all counts on the page share. */
let matches = () => false;

const isCounted = find => find.verdict ? find.verdict === "confirmed" : find.score >= data.minScore;
const noCounts = () => ({ open: 0, confirmed: 0, rejected: 0 });

/** Counts follow the stored marks step by step, so that a mark costs no pass over all finds. */
function tally(some, sign) {
  for (const find of some) if (matches(find)) find.object.counts[find.details.verdict ?? "open"] += sign;
}

function objectOf([id, name]) {
  if (!objects.has(id)) objects.set(id, { id, name, folded: fold(`${name}\n${id}`), reference: null, counts: noCounts() });
  return objects.get(id);
}

/** Take in photos, new or changed. A find that is known keeps its identity. Returns those that came or went. */
function unpack(packed) {
  const named = packed.objects.map(objectOf);
  const came = [], went = [];
  for (const [folder, file, picture, width, height, packedFinds, isVideo] of packed.photos) {
    const path = packed.folders[folder] + file;
    if (!photos.has(path)) photos.set(path, { path, file, picture, width, height, isVideo, finds: [], isBlank: false });
    const photo = photos.get(path), earlier = photo.finds;
    tally(earlier, -1);
    blanks -= photo.isBlank;
    photo.finds = packedFinds.map(([id, object, score, reference, outline, details = {}]) => {
      let find = earlier.find(each => each.id === id);
      if (!find) {
        find = { id, photo, object: named[object], score: score / 1000, reference: packed.references[reference], outline, isGone: false };
        find.object.reference ??= find.reference;
        finds.push(find);
        came.push(find);
      }
      find.details = details;
      find.verdict = details.verdict;
      return find;
    });
    tally(photo.finds, 1);
    blanks += photo.isBlank = !photo.finds.some(isCounted);
    went.push(...earlier.filter(find => !photo.finds.includes(find)));
  }
  for (const find of went) find.isGone = true;
  if (went.length) finds = finds.filter(find => !find.isGone);
  if (came.length) sortedBy = null;
  return came.concat(went);
}

unpack(data);
const enrolled = data.enrolled.map(objectOf);
const byName = [...objects.values()].sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
byName.forEach((object, rank) => object.rank = rank);
enrolled.sort((a, b) => a.rank - b.rank);

const frameOf = find => find.details.page ?? find.details.moment;
/** A photo in the place of a find, so that a missed copy can be drawn on it. */
const blankOf = photo => photo.blank ??= { id: 0, photo, object: null, outline: [], details: {} };

const doubt = find => Math.abs(find.score - data.minScore);
const isDoubtful = find => find.score > 0 && 1 - find.score > (1 - data.minScore) / 5;  // below 0.9, by default
const ORDERS = {
  doubtful: (a, b) => isDoubtful(b) - isDoubtful(a) || (isDoubtful(a) ? 0 : a.object.rank - b.object.rank) || doubt(a) - doubt(b),
  best: (a, b) => a.object.rank - b.object.rank || b.score - a.score,
  photo: (a, b) => a.photo === b.photo ? a.outline[0] - b.outline[0] : a.photo.path < b.photo.path ? -1 : 1,
  marked: (a, b) => (b.details.marked ?? 0) - (a.details.marked ?? 0),
};
/** What a find is listed under, in the orders that have headings. */
const HEADINGS = { doubtful: find => isDoubtful(find) ? "Doubtful" : find.object.name, best: find => find.object.name };
const STATUSES = { all: ["open", "confirmed", ...data.live ? ["rejected"] : []], open: ["open"], confirmed: ["confirmed"], rejected: ["rejected"] };

// A review starts below the threshold, since the doubtful finds lie on both sides of it.
const DEFAULT_FILTER = {
  object: "", blanks: "", status: "all", words: "",
  order: data.live ? "doubtful" : "best", score: data.live ? Math.round(data.minScore * 50) / 100 : data.minScore,
};
const filter = { ...DEFAULT_FILTER };

function setFilter(change) {
  const { score } = Object.assign(filter, change), words = fold(filter.words.trim());
  matches = find => (find.score >= score || find.details.verdict || !find.object)
    && (!words || find.object?.folded.includes(words) || (find.photo.folded ??= fold(find.photo.path)).includes(words));
  for (const object of objects.values()) object.counts = noCounts();
  tally(finds, 1);
}

/** The finds that pass the filter, in order, and with them any in `kept`. */
function filtered(kept) {
  const verdicts = STATUSES[filter.status], object = objects.get(filter.object);
  if (filter.blanks) return kept ? [...kept] : [...photos.values()].filter(photo => photo.isBlank).map(blankOf).filter(matches);
  if (sortedBy !== filter.order || sortedBy === "marked") {
    const order = ORDERS[sortedBy = filter.order];
    finds.sort((a, b) => order(a, b) || a.id - b.id);
  }
  const passes = find => (!object || find.object === object) && matches(find) && verdicts.includes(find.verdict ?? "open");
  return finds.filter(kept ? find => passes(find) || kept.has(find) : passes);
}
