// A heartbeat that tells the views when the index has changed, and when the server is gone or back.

import { call } from "./api.js";
import { emit } from "./events.js";

const PAUSE_MILLISECONDS = 2000;
const PATIENCE_MILLISECONDS = 8000;

let known; // the last status, or null after a failure

export async function watchServer() {
  for (;;) {
    if (!document.hidden) await checkServer();
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  }
}

/** Asks for the index's status, and returns the failure if there is one. */
export async function checkServer() {
  try {
    const status = await call("revision", undefined, { milliseconds: PATIENCE_MILLISECONDS });
    const previous = known;
    known = JSON.stringify(status);
    emit("status", status);
    if (previous !== undefined && previous !== known) emit("refresh");
  } catch (failure) {
    known = null;
    if (failure.kind !== "Locked") emit("offline", failure);
    return failure;
  }
}

/** Has the next heartbeat refresh the views, after a call that did not reach the server. */
export function retrySoon() {
  known = null;
}
