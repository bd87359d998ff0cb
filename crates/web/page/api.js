// Requests to the server.

import { notify } from "./dom.js";
import { decode, encode, ReplyError } from "./resp.js";

/** @typedef {{tenant: string, role: string, is_operator: boolean, version: string}} Session */
/**
 * What a view is given. `tenant` is the one that the operator has chosen, and `signal` ends the view.
 * @typedef {{session: Session, tenant: string | null, signal: AbortSignal}} Context
 */

const MOST_REPLY_MIB = 8;
const RETRY_MS = 2000;

class LoginError extends Error {}

/** @param {string} path @param {RequestInit} options */
async function request(path, options = {}) {
  // A login in the page's own address would make a relative one fail.
  const url = new URL(path, location.origin + location.pathname);
  const response = await fetch(url, { ...options, headers: { "X-Hither-Console": "1" } }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.status === 401) throw new LoginError("This login no longer works. Reload the page to log in.");
  if (!response.ok) throw new Error((await response.text()).trim() || `Status ${response.status}`);
  return response;
}

/** @returns {Promise<Session>} */
export const getSession = async () => (await request("api/session")).json();

/** @param {Response} response */
async function readBounded(response) {
  const reader = response.body?.getReader();
  const chunks = [];
  for (let bytes = 0; reader; ) {
    const { value } = await reader.read();
    if (!value) break;
    chunks.push(value);
    bytes += value.length;
    if (bytes > MOST_REPLY_MIB << 20) {
      await reader.cancel();
      throw new Error(`The reply has over ${MOST_REPLY_MIB} MiB, which is more than the console shows.`);
    }
  }
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

/**
 * Runs commands in order on a new connection, and returns their replies. The first error is thrown.
 * @param {import("./resp.js").Word[][]} commands
 */
export async function run(...commands) {
  const response = await request("api/commands", { method: "POST", body: encode(commands) });
  const replies = decode(await readBounded(response));
  const error = replies.find((reply) => reply instanceof ReplyError);
  if (error) throw error;
  if (replies.length <= commands.length) throw new Error("The server closed the connection.");
  // The first is the reply to the login.
  return replies.slice(1);
}

/**
 * Shows a route's answers until the view ends, as often as the server says, and not in a hidden tab.
 * @template View
 * @param {Context} context
 * @param {string} route
 * @param {(view: View) => void} show
 * @param {() => Record<string, string>} parameters
 */
export async function poll({ tenant, signal }, route, show, parameters = () => ({})) {
  while (!signal.aborted) {
    let restMs = RETRY_MS;
    try {
      const query = new URLSearchParams({ ...parameters(), ...(tenant === null ? {} : { tenant }) });
      const answer = await (await request(`api/${route}?${query}`, { signal })).json();
      if (signal.aborted) return;
      show(answer.view);
      notify(answer.has_disk_fault ? "The disk has failed, so the server refuses writes." : null);
      restMs = answer.rest_ms;
    } catch (error) {
      if (!signal.aborted) notify(error);
      // Each further try would open the browser's dialog, and count as a wrong password.
      if (error instanceof LoginError) return;
    }
    await new Promise((resolve) => setTimeout(resolve, restMs));
    while (document.hidden && !signal.aborted) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }
}
