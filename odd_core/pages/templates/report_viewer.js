// The large view of the current find.
const viewer = byId("viewer"), stage = new Stage(byId("stage"));
const SHARPEN_AFTER_MS = 120;
let viewed = null, viewedFrame, sharpening;

function openViewer() {
  if (!current()) return;
  viewer.showModal();
  viewer.focus();
  show();
}

function closeViewer() {
  viewer.close();
  onViewerClosed();
}

// The browser closes it too, as on a phone's back gesture.
function onViewerClosed() {
  if (viewer.open || !viewed) return;
  viewed = null;
  moveTo(cursor);
}
viewer.onclose = onViewerClosed;

function showFrame(find, frame) {
  const { photo } = find, isOwn = frame === frameOf(find) && find.outline.length;
  viewed = find;
  viewedFrame = frame;
  byId("no-photo").hidden = byId("original").hidden = true;
  stage.show(sceneOf(find, frame), photo.width, photo.height, isOwn ? bounds(find.outline) : null);
  offerOriginal(photo, frame);
}

function showViewer() {
  const find = current();
  if (!find) return closeViewer();
  const { photo, details } = find;
  if (find !== viewed) {
    showFrame(find, frameOf(find) ?? (photo.isVideo ? 0 : undefined));
    const reference = find.reference ?? find.object?.reference, picture = referencePicture(reference);
    byId("reference").replaceChildren(...picture ? [picture, element("figcaption", { className: "muted" },
      `${find.reference ? "Matched" : "A reference:"} ${reference[0]}`)] : []);
    byId("path").textContent = photo.path;
    byId("frame").value = viewedFrame ?? "";
    Object.assign(byId("frame"), details.page ? { min: 1, step: 1 } : { min: 0, step: "any" });
    byId("frame").parentNode.hidden = !data.live || viewedFrame === undefined;
    byId("frame").previousSibling.textContent = details.page ? "Page" : "Second";
  }
  const others = photo.finds.filter(other => other !== find && isCounted(other));
  const inFrame = other => other.outline.length && frameOf(other) === viewedFrame;
  stage.scene.querySelector("svg").replaceChildren(
    ...others.filter(inFrame).map(other => outlineOf(other, find.object ? "other" : "")), ...inFrame(find) ? [outlineOf(find)] : []);
  byId("viewer-place").textContent = `${thousands(cursor + 1)} of ${thousands(shown.length)}`;
  byId("viewer-name").textContent = find.object?.name ?? (others.length ? count(others.length, "find") : "No finds");
  byId("viewer-standing").replaceChildren(scoreBadge(find) || "", element("b", { className: toneOf(find) }, standing(find)));
  byId("facts").textContent = [
    details.was && `odd took it for ${details.was}`,
    details.reason === "look-alike" && "Has the object’s design, but other print or colour",
    details.marked && `Marked ${new Date(details.marked).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`,
    whereIn(find),
    `${photo.width}×${photo.height} pixels`,
    find.object && others.length && `${count(others.length, "other find")} in this file`,
  ].filter(Boolean).join(" · ");
}

byId("frame").onchange = ({ target }) => {
  if (!target.value || !target.reportValidity()) return;
  showFrame(viewed, Math.round(target.valueAsNumber * 1000) / 1000);
  show();
};
byId("frame").onkeyup = event => event.key === "Enter" && viewer.focus();

// Once the view rests, the server cuts what is in it from the photo, as sharp as the screen.
stage.onmove = () => {
  clearTimeout(sharpening);
  if (!data.live) return;
  sharpening = setTimeout(() => {
    if (!viewed) return;
    const { scene } = stage, layer = sharpLayer(viewed.photo, viewedFrame, stage.view, Math.min(stage.scale * devicePixelRatio, 1));
    layer.onload = () => {
      while (layer.isConnected && layer.previousSibling !== scene.firstChild) layer.previousSibling.remove();
    };
    layer.addEventListener("error", () => scene.isConnected && (byId("no-photo").hidden = false));
    scene.querySelector("svg").before(layer);
  }, SHARPEN_AFTER_MS);
};

/** A report that is still where odd wrote it tries the photo itself, and links to it only once that has loaded. */
function offerOriginal(photo, frame) {
  const address = path => new URL("file://" + path.split("/").map(encodeURIComponent).join("/")).href;
  const isAtHome = location.protocol === "file:" && address(decodeURIComponent(location.pathname)) === address(`${data.results}/report.html`);
  if (!isAtHome || frame !== undefined || !/^\/.*\.(jpe?g|jfif|png|webp|avif|bmp|gif)$/i.test(photo.path)) return;
  const { scene } = stage, original = element("img", { alt: "", src: address(photo.path) });
  original.onload = () => {
    if (!scene.isConnected || original.naturalWidth !== photo.width || original.naturalHeight !== photo.height) return;
    scene.querySelector("svg").before(original);
    byId("original").replaceChildren(element("a", { href: original.src, target: "_blank" }, "Open the photo"));
    byId("original").hidden = false;
  };
}
