// The map: a disc of dots for each topic, and a ring for each hit.

import { byId, setChildren, shape } from "../core/dom.js";
import { counted, shortened } from "../core/format.js";
import { go } from "../core/state.js";

const [map, caption] = ["map", "caption"].map(byId);
const LEGEND = "Each disc is a topic, near those like it. Dots are its documents, and rings are your hits.";
const LABEL_SHARE = 1 / 30; // of the map's width
const rings = shape("g", { class: "rings" });
const points = new WeakMap();

let unit = 1; // the map's width, in the server's coordinates
let resting = "";

export const colourOf = (place) => `oklch(var(--dot-lightness) 0.14 ${(262 + place * 137.5) % 360})`;

export function drawMap(topics) {
  map.toggleAttribute("hidden", !topics.length);
  setCaption(topics.length ? LEGEND : "Topics appear once there are documents.");
  if (!topics.length) return map.replaceChildren();
  const [[left, width], [top, height]] = ["x", "y"].map((axis) => extent(topics, axis));
  unit = Math.max(width, height);
  const margin = unit / 40;
  map.setAttribute("viewBox", [left - margin - (unit - width) / 2, top - margin, unit + 2 * margin, height + 2 * margin].join(" "));
  setChildren(map, topics.map(disc), rings, topics.map(label));
}

function extent(topics, axis) {
  const low = Math.min(...topics.map((topic) => topic[axis] - topic.radius));
  return [low, Math.max(...topics.map((topic) => topic[axis] + topic.radius)) - low];
}

function disc(topic, place) {
  const radius = Math.min((0.55 * topic.radius) / Math.sqrt(topic.points.length), unit / 60);
  const outline = shape("circle", { class: "outline", cx: topic.x, cy: topic.y, r: topic.radius });
  const attributes = { class: "disc", "data-topic": topic.id, "--colour": colourOf(place) };
  return shape("g", attributes, topicLink(topic, outline), topic.points.map((point) => dot(point, radius)));
}

function label(topic) {
  const size = unit * LABEL_SHARE;
  const word = shortened(topic.keywords[0] ?? topic.label, Math.max(7, Math.floor((3.8 * topic.radius) / size)));
  const y = topic.points.length < 30 ? topic.y + topic.radius - size : topic.y;
  return topicLink(topic, shape("text", { x: topic.x, y, "font-size": size, "stroke-width": size / 3.5 }, word));
}

function topicLink(topic, content) {
  const pointerenter = () => (caption.textContent = `${topic.label}: ${counted(topic.size, "document")}`);
  return shape("a", { "data-topic": topic.id, tabindex: -1, pointerenter }, content);
}

function dot(point, radius) {
  const circle = shape("circle", { class: "dot", cx: point.x, cy: point.y, r: radius });
  points.set(circle, point);
  return circle;
}

export function markHits(hits) {
  setChildren(rings, hits.map((point) => dot(point, unit / 110)));
}

/** Fades every topic but this one, or none. */
export function spotlight(id) {
  for (const group of map.querySelectorAll(".disc")) group.classList.toggle("faded", Boolean(id) && group.dataset.topic !== id);
}

export function setCaption(text) {
  caption.textContent = resting = text;
}

map.addEventListener("pointerover", ({ target }) => points.has(target) && (caption.textContent = points.get(target).text));
map.addEventListener("pointerleave", () => (caption.textContent = resting));
map.addEventListener("click", ({ target }) => points.has(target) && go({ doc: points.get(target).id, at: "" }));
