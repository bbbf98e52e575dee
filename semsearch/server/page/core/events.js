// The events that the page's parts share:
//   navigate  the address has a new state; with `again`, the user asks for a fresh answer even if it is the same
//   status    the server answered the heartbeat, with the index's revision and count
//   refresh   what is shown may be out of date: the index changed, or the server is back
//   offline   the server missed the heartbeat
//   locked    the server wants a token
//   shown     the list of results now has these ids

const bus = new EventTarget();

export function emit(type, detail = {}) {
  bus.dispatchEvent(new CustomEvent(type, { detail }));
}

export function on(type, listener) {
  bus.addEventListener(type, (event) => listener(event.detail));
}
