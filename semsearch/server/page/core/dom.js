// Builds elements. Strings always become text nodes, so nothing from a document is ever parsed as markup.

const SVG = "http://www.w3.org/2000/svg";
const signatures = new WeakMap();

export const byId = (id) => document.getElementById(id);

/** Returns an element. An attribute that is a function is a listener, and children that are falsy are left out. */
export function element(name, attributes = {}, ...children) {
  return fill(document.createElement(name), attributes, children);
}

export function shape(name, attributes = {}, ...children) {
  return fill(document.createElementNS(SVG, name), attributes, children);
}

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(node, children);
}

export function setChildren(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

/** Gives the parent a child for each item. An unchanged item keeps its child, and so its focus and selection. */
export function reconcile(parent, items, render, signatureOf = JSON.stringify) {
  const existing = new Map([...parent.children].map((child) => [signatures.get(child), child]));
  const children = items.map((item) => {
    const signature = signatureOf(item);
    const child = existing.get(signature) ?? render(item);
    existing.delete(signature);
    signatures.set(child, signature);
    return child;
  });
  const kept = new Set(children);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  children.forEach((child, place) => parent.children[place] === child || parent.insertBefore(child, parent.children[place]));
}

/** Returns a listener that calls `action` once typing pauses. Its `cancel` drops a call that is waiting. */
export function afterPause(milliseconds, action) {
  let timer;
  const cancel = () => clearTimeout(timer);
  const listener = () => {
    cancel();
    timer = setTimeout(action, milliseconds);
  };
  return Object.assign(listener, { cancel });
}
