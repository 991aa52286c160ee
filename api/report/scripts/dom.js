// Element construction, events and SVG export. Users' text enters the page only as text nodes and attribute values.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

function getElement(id) {
  return document.getElementById(id);
}

// Set attributes, except those whose value is null or undefined, and append children.
function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

function createElement(tag, attributes = {}, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

function createSvgElement(tag, attributes = {}, ...children) {
  return populateElement(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

function createSwatch(color) {
  return createElement("span", { class: "swatch", style: `background:${color}` });
}

function downloadSvg(svg, name) {
  const markup = new XMLSerializer().serializeToString(svg);
  const url = URL.createObjectURL(new Blob([markup], { type: "image/svg+xml" }));
  const fileName = `${name.replace(/[^\p{L}\p{N}_.-]+/gu, "_").slice(0, 120)}.svg`;
  createElement("a", { href: url, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

// Call `callback` whenever the width of `element` changes. Its height depends on what the callback draws.
function observeWidth(element, callback) {
  let width = element.clientWidth;
  new ResizeObserver(() => {
    if (element.clientWidth === width) return;
    width = element.clientWidth;
    requestAnimationFrame(callback);
  }).observe(element);
}

// Set the class "overflowing" on `scroller` while its content is wider than it is.
function observeOverflow(scroller) {
  const updateClass = () => scroller.classList.toggle("overflowing", scroller.scrollWidth > scroller.clientWidth);
  const observer = new ResizeObserver(() => requestAnimationFrame(updateClass));
  observer.observe(scroller);
  observer.observe(scroller.firstElementChild);
}

// Run `actions[event.key]` when a key is pressed. Combinations with a modifier remain the browser's shortcuts.
function addKeyActions(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}
