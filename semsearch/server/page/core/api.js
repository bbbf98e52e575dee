// Calls the server, and turns each way in which that can fail into a plain message with the next step.

import { emit, on } from "./events.js";
import { sentence } from "./format.js";
import { parseJson } from "./json.js";

const SILENT = "The server is not answering. This page keeps trying, and carries on when it is back.";
const PATIENCE_MILLISECONDS = 300_000; // a live server may have a model to download first

let connection = new AbortController();

export class Failure extends Error {
  /** `kind` is the name of the server's error class, or "Offline", "Locked" or "Server". */
  constructor(message, kind) {
    super(message);
    this.kind = kind;
  }
}

// A server that misses its heartbeat will not finish the calls under way either.
on("offline", () => {
  connection.abort();
  connection = new AbortController();
});

/** Returns the server's answer to a GET, or to a POST of `body`. */
export async function call(path, body, { signal, milliseconds = PATIENCE_MILLISECONDS } = {}) {
  const token = sessionStorage.getItem("token");
  let response, text;
  try {
    response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: { ...(body && { "Content-Type": "application/json" }), ...(token && { Authorization: `Bearer ${token}` }) },
      body: body && JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.any([connection.signal, AbortSignal.timeout(milliseconds), signal].filter(Boolean)),
    });
    text = await response.text();
  } catch {
    throw new Failure(SILENT, "Offline");
  }
  const answer = parseJson(text);
  if (response.ok && answer) return answer;
  if (typeof answer?.detail !== "string") {
    const what = response.ok ? "another page in place of its answer" : `error ${response.status}`;
    const step = "Reload this page in a moment. If it lasts, tell whoever runs the server.";
    throw new Failure(`The server, or a proxy in front of it, sent ${what}. ${step}`, "Server");
  }
  if (response.status === 401) {
    emit("locked", { token });
    throw new Failure("This collection needs its token.", "Locked");
  }
  throw new Failure(sentence(answer.detail), answer.kind ?? "Server");
}

/** Returns a function that runs one `load(ask)` at a time, so that a slow answer never replaces a newer one. */
export function latestOnly() {
  let running;
  return async (load, show, showFailure) => {
    running?.abort();
    const { signal } = (running = new AbortController());
    try {
      const answer = await load((path, body) => call(path, body, { signal }));
      if (!signal.aborted) show(answer);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      if (!signal.aborted) showFailure(error);
    }
  };
}
