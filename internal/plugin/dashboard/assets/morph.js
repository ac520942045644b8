// Brings an element's content in line with new HTML, and touches only what differs,
// so that focus, selection, typed text and unfolded calls outlast an update.

// The HTML is the server's, whose templates have escaped everyone's text.
const policy = window.trustedTypes?.createPolicy("dashboard", { createHTML: (html) => html });

// With partial, children that html does not mention stay, and new ones go to the end.
export function morph(element, html, partial) {
  const template = document.createElement("template");
  template.innerHTML = policy?.createHTML(html) ?? html;
  if (!partial) return morphChildren(element, template.content);
  for (const wanted of [...template.content.children]) {
    const existing = document.getElementById(wanted.id);
    if (existing) morphNode(existing, wanted);
    else element.append(wanted);
  }
}

// Children are paired by id, and those without one by their kind and order.
function keyed(parent) {
  const seen = {};
  return new Map([...parent.childNodes].map((node) => {
    const kind = `${node.nodeName}#${node.id ?? ""}`;
    seen[kind] = (seen[kind] ?? 0) + 1;
    return [`${kind}#${seen[kind]}`, node];
  }));
}

function morphChildren(parent, source) {
  const existing = keyed(parent);
  const wanted = keyed(source);
  for (const [key, node] of existing) if (!wanted.has(key)) node.remove();
  const staying = stayingElements(existing, wanted);
  let place = parent.firstChild;
  for (const [key, model] of wanted) {
    const node = existing.get(key) ?? model;
    if (node !== model) morphNode(node, model);
    if (node === place || staying.has(node)) place = node.nextSibling;
    else parent.insertBefore(node, place);
  }
}

// An element that moves is styled and laid out anew, and loses the focus and its scroll position.
// So the most elements that are in order already stay, the focused one among them, and the others move around them.
function stayingElements(existing, wanted) {
  const indexes = new Map([...existing.keys()].map((key, index) => [key, index]));
  const kept = [...wanted.keys()].map((key) => ({ node: existing.get(key), index: indexes.get(key) })).filter(({ node }) => node instanceof Element);
  const focused = kept.findIndex(({ node }) => node.contains(document.activeElement));
  const candidates = focused < 0 ? kept : kept.filter(({ index }, i) => (i < focused) === (index < kept[focused].index));
  return new Set(longestIncreasing(candidates).map(({ node }) => node));
}

// Returns the longest subsequence of items whose indexes increase.
function longestIncreasing(items) {
  // ends[n] is the chain of n + 1 items that ends in the lowest index.
  const ends = [];
  for (const item of items) {
    const length = ends.findLastIndex((end) => end.item.index < item.index) + 1;
    ends[length] = { item, before: ends[length - 1] };
  }
  const longest = [];
  for (let link = ends.at(-1); link; link = link.before) longest.push(link.item);
  return longest.reverse();
}

function morphNode(node, model) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  if (node.isEqualNode(model)) return;
  // The reader folds and unfolds, except when set-up begins or ends.
  const setupChanged = node.hasAttribute("data-setting-up") !== model.hasAttribute("data-setting-up");
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    if (name !== "style" && (name !== "open" || setupChanged)) copyAttribute(node, model, name);
  }
  if (!node.hasAttribute("data-kept")) morphChildren(node, model);
}

function copyAttribute(node, model, name) {
  const value = model.getAttribute(name);
  if (value === node.getAttribute(name)) return;
  if (value === null) node.removeAttribute(name);
  else node.setAttribute(name, value);
}
