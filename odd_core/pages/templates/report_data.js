// The finds, as gallery.py packs them, and which of them the user's filter shows.
const data = JSON.parse(byId("data").textContent);
const fold = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const objects = new Map(), photos = new Map();
const sorted = new Map();  // all finds in each order that has been asked for
let finds = [];

function objectOf([id, name]) {
  if (!objects.has(id)) objects.set(id, { id, name, folded: fold(`${name}\n${id}`), reference: null });
  return objects.get(id);
}

/** Take in photos, new or changed. A find that is known keeps its identity. Returns whether any came or went. */
function unpack(packed) {
  const named = packed.objects.map(objectOf);
  let hasChanged = false, hasLost = false;
  for (const [folder, file, picture, width, height, packedFinds, isVideo] of packed.photos) {
    const path = packed.folders[folder] + file;
    if (!photos.has(path)) photos.set(path, { path, file, picture, width, height, isVideo, finds: [] });
    const photo = photos.get(path), earlier = photo.finds;
    photo.finds = packedFinds.map(([id, object, score, reference, outline, details = {}]) => {
      let find = earlier.find(each => each.id === id);
      if (!find) {
        find = { id, photo, object: named[object], score: score / 1000, reference: packed.references[reference], outline };
        find.object.reference ??= find.reference;
        finds.push(find);
        hasChanged = true;
      }
      find.details = details;
      find.verdict = details.verdict;
      return find;
    });
    hasLost ||= earlier.some(find => !photo.finds.includes(find));
  }
  if (hasLost) finds = finds.filter(find => find.photo.finds.includes(find));
  if (hasChanged || hasLost) sorted.clear();
  return hasChanged || hasLost;
}

unpack(data);
const enrolled = data.enrolled.map(objectOf);
const byName = [...objects.values()].sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
byName.forEach((object, rank) => object.rank = rank);
enrolled.sort((a, b) => a.rank - b.rank);

const isCounted = find => find.verdict ? find.verdict === "confirmed" : find.score >= data.minScore;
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
const STATUSES = {
  all: find => data.live || find.verdict !== "rejected",
  open: find => !find.verdict,
  confirmed: find => find.verdict === "confirmed",
  rejected: find => find.verdict === "rejected",
};

// A review starts below the threshold, since the doubtful finds lie on both sides of it.
const DEFAULT_FILTER = {
  object: "", blanks: "", status: "all", words: "",
  order: data.live ? "doubtful" : "best", score: data.live ? Math.round(data.minScore * 50) / 100 : data.minScore,
};
const filter = { ...DEFAULT_FILTER };

/** The test of the score and the words, which all counts on the page share. */
function matcher() {
  const words = fold(filter.words.trim()), { score } = filter;
  return find => (find.score >= score || find.verdict || !find.object)
    && (!words || find.object?.folded.includes(words) || (find.photo.folded ??= fold(find.photo.path)).includes(words));
}

const blankPhotos = () => [...photos.values()].filter(photo => !photo.finds.some(isCounted));

/** The finds that pass the filter, in order, and with them any in `kept`. */
function filtered(kept = new Set()) {
  const matches = matcher(), hasStatus = STATUSES[filter.status], object = objects.get(filter.object);
  if (filter.blanks) return kept.size ? [...kept] : blankPhotos().map(blankOf).filter(matches);
  if (!sorted.has(filter.order) || filter.order === "marked") {
    const order = ORDERS[filter.order];
    sorted.set(filter.order, [...finds].sort((a, b) => order(a, b) || a.id - b.id));
  }
  return sorted.get(filter.order).filter(find => (!object || find.object === object) && hasStatus(find) && matches(find) || kept.has(find));
}
