// Keys that work across the page: / for the search box, the arrows for the results, and Escape for the reader.

import { byId } from "../core/dom.js";
import { go, state } from "../core/state.js";

const [box, list] = [byId("search").q, byId("hits")];

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey && event.key !== "/" || event.isComposing) return;
  if (event.key === "Escape" && state.doc) {
    event.preventDefault(); // or the search box would empty itself
    go({ doc: "", at: "" });
  } else if (event.key === "Enter" && event.target.parentElement === list) {
    event.target.querySelector(".read").click();
  } else if (nextFocus(event)) {
    event.preventDefault();
    nextFocus(event).focus();
    if (event.key === "/") box.select();
  }
});

function nextFocus({ key, target }) {
  const row = target.closest("#hits > li");
  if (key === "/") return target.matches("input:not([type=checkbox], [type=radio])") ? null : box;
  if (key === "ArrowDown") return target === box ? list.firstElementChild : row?.nextElementSibling;
  if (key === "ArrowUp") return row && (row.previousElementSibling ?? box);
  return null;
}
