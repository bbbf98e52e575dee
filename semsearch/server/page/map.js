// The map of topics: a dot for each sampled document, placed by meaning.

const [WIDTH, HEIGHT, MARGIN] = [400, 300, 12];
const [map, pointed, topics] = ["map", "pointed", "topics"].map((id) => document.getElementById(id));
const HINT = "Point at a dot to read it, and click for more like it.";
const dots = new Map();
let marked = [];

export function drawMap(clusters, go) {
  const points = clusters.flatMap((cluster) => cluster.points);
  if (points.length < 2) return;
  const [toX, toY] = [scale(points.map((point) => point.x), WIDTH), scale(points.map((point) => point.y), HEIGHT)];
  const radius = Math.max(2, Math.min(6, 70 / Math.sqrt(points.length)));
  clusters.forEach((cluster, number) => {
    const colour = `oklch(${number % 2 ? 0.72 : 0.6} 0.15 ${(250 + number * 137.5) % 360})`;
    const group = shape("g", { fill: colour });
    for (const point of cluster.points) {
      const dot = shape("circle", { cx: toX(point.x), cy: toY(point.y), r: radius });
      dot.addEventListener("pointerenter", () => (pointed.textContent = point.text));
      dot.addEventListener("click", () => go({ q: "", like: point.id }));
      dots.set(point.id, group.appendChild(dot));
    }
    map.append(group);
    topics.append(topic(cluster, colour, group, go));
  });
  pointed.textContent = HINT;
  map.addEventListener("pointerleave", () => (pointed.textContent = HINT));
  map.closest("aside").hidden = false;
  markOnMap(marked);
}

export function markOnMap(ids) {
  for (const id of marked) dots.get(id)?.classList.remove("hit");
  marked = ids;
  for (const id of marked) dots.get(id)?.classList.add("hit");
}

function topic(cluster, colour, group, go) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: cluster.label });
  button.style.setProperty("--colour", colour);
  button.addEventListener("click", () => go({ q: cluster.label }));
  for (const [type, isOn] of Object.entries({ pointerenter: true, focus: true, pointerleave: false, blur: false })) {
    button.addEventListener(type, () => group.classList.toggle("chosen", isOn));
  }
  const item = document.createElement("li");
  item.append(button);
  return item;
}

function scale(values, size) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return (value) => MARGIN + (size - 2 * MARGIN) * (high > low ? (value - low) / (high - low) : 0.5);
}

function shape(name, attributes) {
  const element = document.createElementNS(map.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}
