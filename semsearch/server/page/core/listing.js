// Asks the server for the page of results that the state describes.

import { currentFilter } from "./filter.js";
import { state } from "./state.js";

export const PAGE_SIZE = 20;
const PREVIEW_CHARACTERS = 1500;

/**
 * Returns {kind, items, offset, hasMore}, with what else that kind has: `total`, `mode`, `subject`, `suggestion`.
 * An item is a hit, or a document with the start of its text.
 */
export async function loadListing(ask) {
  const request = { where: currentFilter(), offset: (state.page - 1) * PAGE_SIZE };
  const load = state.q.trim() ? loadHits : state.like ? loadNeighbours : state.topic ? loadTopic : loadDocuments;
  const listing = await load(ask, request, state);
  const hasMore = listing.items.length > PAGE_SIZE || listing.total > request.offset + PAGE_SIZE;
  return { ...listing, items: listing.items.slice(0, PAGE_SIZE), offset: request.offset, hasMore };
}

async function loadHits(ask, request, { q, mode, rerank }) {
  const search = async (changes) => {
    const body = { ...request, query: q, k: PAGE_SIZE + 1, mode, rerank: Boolean(rerank), matches: true, ...changes };
    const { hits, ...answer } = await ask("search", body);
    return { ...answer, kind: "hits", items: hits, isReranked: body.rerank };
  };
  try {
    return await search();
  } catch (failure) {
    if (failure.kind !== "UnreadableQueryError") throw failure;
    return { ...(await search({ mode: "keyword", rerank: false })), isUnreadable: true };
  }
}

async function loadNeighbours(ask, request, { like }) {
  const [{ hits, ...answer }, [subject]] = await Promise.all([
    ask("search", { ...request, like, k: PAGE_SIZE + 1 }),
    preview(ask, [like]),
  ]);
  return { ...answer, kind: "neighbours", items: hits, subject };
}

async function loadTopic(ask, request, { topic }) {
  const { ids, ...answer } = await ask("clusters/documents", { ...request, topic, limit: PAGE_SIZE });
  return { ...answer, kind: "topic", items: await preview(ask, ids) };
}

async function loadDocuments(ask, request) {
  const { documents, ...answer } = await ask("list", { ...request, limit: PAGE_SIZE, characters: PREVIEW_CHARACTERS });
  return { ...answer, kind: "documents", items: documents };
}

async function preview(ask, ids) {
  return ids.length ? (await ask("list", { ids, characters: PREVIEW_CHARACTERS })).documents : [];
}
