// What a find looks like: its photo's thumbnail, sharper parts over that, and the outlines.
const CLOSE_UP = 1.3;  // of a find's longer side; standalone.py cuts the same square
const CARD_PIXELS = 360;

const clock = seconds => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const percent = share => share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
const wholeOf = photo => [0, 0, photo.width, photo.height];

function thumbnailSource(name) {
  if (data.live) return `thumbnails/${name}`;
  return data.pictures ? data.pictures[name] : `${data.thumbnails}/${name.slice(0, 2)}/${name}.jpg`;
}

function referencePicture(reference) {
  const src = reference && thumbnailSource(reference[1]);
  return src && element("img", {
    src, alt: `Reference ${reference[0]}`, title: reference[0], loading: "lazy", className: "reference",
    onerror: event => event.target.remove(),
  });
}

/** The square around a find, kept within the photo as far as it fits. */
function closeUpRegion({ photo, outline }) {
  const [x, y, width, height] = outline.length ? bounds(outline) : wholeOf(photo);
  const side = Math.min(CLOSE_UP * Math.max(width, height), Math.max(photo.width, photo.height));
  const start = (centre, whole) => side > whole ? (whole - side) / 2 : clamp(centre - side / 2, 0, whole - side);
  return [start(x + width / 2, photo.width), start(y + height / 2, photo.height), side, side];
}

/** A region of the photo itself, from the server. It fails if the file has changed or gone. */
function sharpLayer(photo, frame, [x, y, width, height], scale) {
  const left = clamp(Math.floor(x), 0, photo.width - 1), top = clamp(Math.floor(y), 0, photo.height - 1);
  const region = [left, top, Math.min(Math.ceil(x + width), photo.width) - left, Math.min(Math.ceil(y + height), photo.height) - top];
  const side = clamp(Math.round(scale * Math.max(region[2], region[3])), 1, 4096);
  const query = new URLSearchParams({ region, side, ...frame === undefined ? {} : { frame } });
  const layer = element("img", { alt: "", src: `photos/${photo.picture}?${query}`, onerror: () => layer.remove() });
  return placed(layer, region, wholeOf(photo));
}

const toneOf = find => find.verdict === "rejected" ? "bad" : find.verdict ? "info" : isCounted(find) ? "good" : "warn";

const outlineOf = (find, more = "") => svgElement("polygon", { class: `shape ${toneOf(find)} ${more}`, points: find.outline.join(" ") });

/** Dims the rest of the photo, in which a find on a crowded shelf would be lost. */
const shadeAround = ({ photo, outline }) => svgElement("path", { class: "shade", d: `M0 0H${photo.width}V${photo.height}H0ZM${outline.join(" ")}Z` });

/** An element that stands for the whole photo. Its first child is the thumbnail, and its last holds the outlines. */
function sceneOf(find, frame = frameOf(find)) {
  const { photo } = find, src = thumbnailSource(photo.picture + (frame === undefined ? "" : `-${Math.round(frame * 1000)}`));
  const thumbnail = element("img", { alt: "", loading: "lazy", decoding: "async", hidden: !src, ...src && { src } });
  thumbnail.onerror = () => {
    thumbnail.hidden = true;
    if (!data.live) byId("no-pictures").hidden = false;
  };
  const closeUp = data.closeUps?.[`${photo.picture}:${find.id}`];
  return element("div", { className: "scene" },
    thumbnail,
    closeUp && placed(element("img", { alt: "", src: closeUp[1] }), closeUp[0], wholeOf(photo)),
    svgElement("svg", { viewBox: wholeOf(photo).join(" "), preserveAspectRatio: "none" }));
}

/** A card's picture. In a review, the photo itself fills in where the thumbnail is too coarse. */
function closeUpOf(find) {
  const { photo } = find, region = closeUpRegion(find);
  const scene = placed(sceneOf(find), wholeOf(photo), region), thumbnail = scene.firstChild;
  const scale = Math.min(CARD_PIXELS / region[2], 1);
  if (data.live && !photo.isVideo) {  // For a video, that could mean a download of all of it for each card.
    thumbnail.onload = () => {
      const isCoarse = thumbnail.naturalWidth < 0.5 * scale * photo.width;
      if (isCoarse && scene.isConnected) thumbnail.after(sharpLayer(photo, frameOf(find), region, scale));
    };
  }
  return scene;
}

function scoreBadge(find) {
  return find.reference && element("span", { className: `badge ${find.score >= data.minScore ? "good" : "warn"}` },
    find.score.toFixed(3));  // It comes in whole thousandths.
}

/** What the user, or else odd, says of a find beside its score. */
function standing(find) {
  const { now, was, reason } = find.details;
  if (find.verdict === "rejected") return now ? `→ ${now}, by you` : "✕ Rejected by you";
  if (find.verdict) return was ? "✓ Renamed by you" : find.score ? "✓ Confirmed by you" : "✓ Added by you";
  if (!find.object) return "";
  return reason === "look-alike" ? "Look-alike" : isCounted(find) ? "" : "Not counted";
}

function whereIn({ details: { page, times } }) {
  return page ? `page ${page}` : times ? [...new Set(times.map(clock))].join("–") : "";
}
