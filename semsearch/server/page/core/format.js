// Numbers, values and paths as a person reads them.

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const shortened = (text, length) => (text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text);

/** Returns one of the server's messages as a sentence. */
export function sentence(message) {
  return message.replace(/^\p{Ll}/u, (letter) => letter.toUpperCase()).replace(/(?<![.?!])$/, ".");
}

export function valueText(value) {
  if (Array.isArray(value)) return value.map(valueText).join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** Returns the last parts of a path, which are the ones that tell files apart. */
export function pathEnd(path, parts = 1) {
  return path.split(/[\\/]/).slice(-parts).join("/");
}

/** Returns a field's value for a list of choices. */
export function valueLabel(field, value) {
  return field === "path" ? pathEnd(valueText(value), 2) : shortened(valueText(value), 120) || "(empty)";
}
