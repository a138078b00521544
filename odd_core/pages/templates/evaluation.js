// Opens the pictures of mistakes in the large view.
const viewer = byId("viewer"), stage = new Stage(byId("stage")), openers = [...document.querySelectorAll(".opener")];
let cursor = 0;

function view(index) {
  cursor = clamp(index, 0, openers.length - 1);
  const card = openers[cursor].parentNode, picture = card.querySelector("svg").cloneNode(true);
  const [name, ...caption] = card.querySelector("figcaption").cloneNode(true).children;
  const corners = [...picture.querySelectorAll("polygon")].flatMap(shape => [...shape.points].flatMap(({ x, y }) => [x, y]));
  byId("viewer-name").textContent = name.textContent;
  byId("viewer-caption").replaceChildren(...caption);
  byId("viewer-place").textContent = `${cursor + 1} of ${openers.length}`;
  byId("path").textContent = card.dataset.path;
  if (!viewer.open) viewer.showModal();
  picture.removeAttribute("class");
  const { width, height } = picture.viewBox.baseVal;
  stage.show(element("div", { className: "scene" }, picture), width, height, corners.length ? bounds(corners) : null);
}

openers.forEach((opener, index) => opener.onclick = () => view(index));
viewer.onclose = () => openers[cursor].focus();
const keys = { ...stage.keys, ArrowLeft: () => view(cursor - 1), ArrowRight: () => view(cursor + 1), Escape: () => viewer.close() };
bindKeys(() => viewer.open ? keys : {});
