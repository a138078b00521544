"use strict";
const byId = id => document.getElementById(id);
const thousands = new Intl.NumberFormat("en").format;
const count = (n, one, many = one + "s") => `${thousands(n)} ${n === 1 ? one : many}`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Text is only ever appended, so users' names cannot become markup. Children that are false or null are skipped. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(child => child || child === 0));
  return made;
}

function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Place an element at one box, inside a parent that shows another. A box is [x, y, width, height]. */
function placed(made, [x, y, width, height], [left, top, across, down]) {
  const percent = (part, whole) => `${100 * part / whole}%`;
  Object.assign(made.style, {
    left: percent(x - left, across), top: percent(y - top, down), width: percent(width, across), height: percent(height, down),
  });
  return made;
}

/** The box around [x, y, x, y, ...]. */
function bounds(points) {
  const [xs, ys] = [0, 1].map(axis => points.filter((_, i) => i % 2 === axis));
  const x = Math.min(...xs), y = Math.min(...ys);
  return [x, y, Math.max(...xs) - x || 1, Math.max(...ys) - y || 1];
}

/** A key's name in a table of keys, such as "y", "Ctrlz" or "ShiftArrowUp". */
function keyName(event) {
  const isCharacter = event.key.length === 1;
  return (event.altKey ? "Alt" : "") + (event.ctrlKey || event.metaKey ? "Ctrl" : "")
    + (isCharacter ? event.key.toLowerCase() : (event.shiftKey ? "Shift" : "") + event.key);
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.onclick = async () => {
    const text = byId(button.dataset.copy);
    getSelection().selectAllChildren(text);
    await navigator.clipboard?.writeText(text.textContent);
    button.textContent = "Copied";
    setTimeout(() => button.textContent = "Copy", 1500);
  };
}

/** Run the actions in the table that `keys` returns, for key presses and for buttons that have a data-key. */
function bindKeys(keys) {
  addEventListener("keydown", event => {
    const { target } = event, name = keyName(event), action = keys()[name];
    const isTyping = target.matches("input:is([type=search], [type=number])") && name !== "Escape";
    const isStepping = target.matches("input, select") && /^(Shift)?(Arrow|Page|Home|End)/.test(name);
    const isPressing = target.matches("button, a, summary, input, select") && ["Enter", " "].includes(name);
    if (!action || isTyping || isStepping || isPressing) return;
    event.preventDefault();
    action(event);
  });
  addEventListener("click", event => keys()[event.target.closest("[data-key]")?.dataset.key]?.(event));
}
