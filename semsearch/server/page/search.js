// The search form and its results. The address holds the whole search, so it can be shared.

import { call } from "./api.js";
import { drawMap, markOnMap } from "./map.js";

const HITS = 20;
const PAUSE_MILLISECONDS = 120;
const form = document.getElementById("search");
const [list, status, about, template] = ["hits", "status", "about", "hit"].map((id) => document.getElementById(id));
let running, typing;

function addressFor(changes) {
  const values = { q: form.q.value, mode: form.mode.value, where: form.where.value, ...changes };
  const chosen = Object.entries(values).filter(([name, value]) => value && !(name === "mode" && value === "dense"));
  return `?${new URLSearchParams(chosen)}`;
}

function go(changes) {
  clearTimeout(typing);
  history.pushState(null, "", addressFor(changes));
  restore();
}

function restore() {
  const asked = new URLSearchParams(location.search);
  form.q.value = asked.get("q") ?? "";
  form.mode.value = asked.get("mode") ?? "dense";
  form.where.value = asked.get("where") ?? "";
  search();
}

async function search() {
  running?.abort(); // a slow answer must not replace a newer one
  running = new AbortController();
  const asked = new URLSearchParams(location.search);
  const [query, like] = [asked.get("q")?.trim(), asked.get("like")];
  document.title = query ? `${query} · semsearch` : "semsearch";
  if (!query && !like) return show([], "Type to search. Press / to come back here, and ↓ for the results.");
  const request = like ? { like } : { query, mode: form.mode.value };
  try {
    const { hits } = await call("search", { ...request, k: HITS, where: form.where.value.trim() || null }, running.signal);
    const count = hits.length === HITS ? `The best ${HITS} hits` : `${hits.length || "No"} hit${hits.length === 1 ? "" : "s"}`;
    show(hits, like ? `${count} like ${like}` : count);
  } catch (error) {
    if (error.name !== "AbortError") show([], error.message, true);
  }
}

function show(hits, message, isError = false) {
  status.textContent = message;
  status.classList.toggle("error", isError);
  list.replaceChildren(...hits.map(item));
  markOnMap(hits.map((hit) => hit.id));
}

function item(hit) {
  const row = template.content.firstElementChild.cloneNode(true);
  row.querySelector(".score").textContent = hit.score.toFixed(2);
  row.querySelector(".text").textContent = hit.text;
  row.querySelector(".text").addEventListener("click", () => row.classList.toggle("open"));
  row.querySelector(".place").textContent = placeOf(hit);
  const link = row.querySelector(".like");
  link.href = addressFor({ q: "", like: hit.id });
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    go({ q: "", like: hit.id });
    form.q.focus();
  });
  return row;
}

function placeOf(hit) {
  if (!hit.path) {
    const fields = Object.entries(hit.metadata).slice(0, 6);
    return fields.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`).join(" · ");
  }
  const lines = hit.lines ? `:${[...new Set(hit.lines)].join("-")}` : "";
  return [hit.path + lines, hit.page && `page ${hit.page}`, hit.heading].filter(Boolean).join(" · ");
}

function searchSoon(milliseconds) {
  clearTimeout(typing);
  typing = setTimeout(() => {
    const like = form.q.value ? null : new URLSearchParams(location.search).get("like");
    history.replaceState(null, "", addressFor({ like }));
    search();
  }, milliseconds);
}

form.addEventListener("input", () => searchSoon(PAUSE_MILLISECONDS));
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", restore);
addEventListener("keydown", (event) => {
  const row = event.target.closest("#hits li");
  const first = event.target === form.q ? list.firstElementChild : null;
  const next = {
    "/": event.target.matches("input") ? null : form.q,
    ArrowDown: row ? row.nextElementSibling : first,
    ArrowUp: row && (row.previousElementSibling ?? form.q),
  }[event.key];
  if (next) {
    event.preventDefault();
    next.focus();
  } else if (event.key === "Enter" && event.target === row) {
    row.classList.toggle("open");
  }
});

restore();
try {
  const info = await call("info");
  about.textContent = `${info.documents.toLocaleString("en")} documents · ${info.model?.split("/").pop() ?? "no model"}`;
  if (info.fields.length) form.where.placeholder = `Filter on ${info.fields.slice(0, 4).join(", ")}`;
  drawMap(await call("clusters"), go);
} catch (error) {
  about.textContent = error.message;
}
