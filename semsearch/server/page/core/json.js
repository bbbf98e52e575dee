// JSON in which a whole number beyond 2^53, such as an order number, keeps all its digits.

/** Returns the value, or undefined if the text is not JSON. */
export function parseJson(text) {
  try {
    return JSON.parse(text, (key, value, context) => (isRounded(value, context) ? JSON.rawJSON(context.source) : value));
  } catch {
    return undefined;
  }
}

function isRounded(value, context) {
  return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source);
}
