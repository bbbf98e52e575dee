// Asks for the server's token, which is then kept until the tab closes.

import { checkServer } from "../core/connection.js";
import { byId } from "../core/dom.js";
import { on } from "../core/events.js";

const [gate, app, form, refusal] = ["gate", "app", "unlock", "refusal"].map(byId);
const WRONG = "Wrong token. Check it, and try again.";

let hasTyped = false;
app.addEventListener("input", () => (hasTyped = true));

on("locked", ({ token }) => {
  if (!gate.hidden || token !== sessionStorage.getItem("token")) return;
  [gate.hidden, app.hidden] = [false, true];
  refusal.textContent = token ? "The server no longer takes your token. Enter its new one." : "";
  // The rest of a query that someone is typing must not land in the password field.
  (hasTyped ? form.querySelector("h1") : form.token).focus();
});

on("status", () => {
  if (gate.hidden) return;
  [gate.hidden, app.hidden] = [true, false];
  form.reset();
  byId("search").q.focus();
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const token = form.token.value.trim();
  refusal.textContent = "";
  if (!/^[ -~]+$/.test(token)) return refuse(WRONG); // no header can carry it
  sessionStorage.setItem("token", token);
  const failure = await checkServer();
  if (failure?.kind === "Locked") sessionStorage.removeItem("token");
  if (failure) refuse(failure.kind === "Locked" ? WRONG : failure.message);
});

function refuse(message) {
  refusal.textContent = message;
  form.token.focus();
  form.token.select();
}
