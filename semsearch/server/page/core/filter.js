// Turns the state's conditions and written filter into the server's `where`.

import { parseJson } from "./json.js";
import { go, newList, state } from "./state.js";

const BOUNDS = { from: "$gte", to: "$lte" };

/** Returns a field's value as the address holds it. Only a text that looks like another type is quoted. */
export function encodeValue(value) {
  return typeof value === "string" && parseJson(value) === undefined ? value : JSON.stringify(value);
}

export function decodeValue(text) {
  return parseJson(text) ?? text;
}

/** Returns the filter, or null. The values of one field are alternatives, and `except` leaves a field out. */
export function currentFilter({ except } = {}) {
  const byField = Map.groupBy(state.conditions, ({ field }) => field);
  byField.delete(except);
  const parts = [...byField].map(([field, conditions]) => ({ [field]: operators(conditions) }));
  if (state.where.trim()) parts.push(state.where);
  return parts.length > 1 ? { $and: parts } : (parts[0] ?? null);
}

function operators(conditions) {
  const result = {};
  for (const { test, value } of conditions) {
    if (test === "is") (result.$in ??= []).push(decodeValue(value));
    else result[BOUNDS[test]] = decodeValue(value);
  }
  return result;
}

/** Returns the state's values for one test of a field. */
export function valuesOf(test, field) {
  return state.conditions.filter((other) => other.test === test && other.field === field).map(({ value }) => value);
}

/** Replaces those values. */
export function setValues(test, field, values, options) {
  const others = state.conditions.filter((other) => other.test !== test || other.field !== field);
  go(newList({ conditions: [...others, ...values.map((value) => ({ test, field, value }))] }), options);
}
