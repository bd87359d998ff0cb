// A browser, and a plain connection to the server.

import { once } from "node:events";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { connect } from "node:net";

// Unlike `import`, this follows NODE_PATH to where scripts/setup has installed it.
const { chromium } = createRequire(import.meta.url)("playwright-core");

export function launchBrowser() {
  const candidates = process.env.PATH.split(":").flatMap((directory) =>
    ["chromium", "chromium-browser", "google-chrome"].map((name) => `${directory}/${name}`),
  );
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("Chromium is missing; run scripts/setup monitoring");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--disable-sync"] });
}

export const encode = (words) =>
  Buffer.concat([
    Buffer.from(`*${words.length}\r\n`),
    ...words
      .map((word) => (Buffer.isBuffer(word) ? word : Buffer.from(String(word))))
      .flatMap((bytes) => [Buffer.from(`$${bytes.length}\r\n`), bytes, Buffer.from("\r\n")]),
  ]);

/** Runs commands on a new connection, and returns their replies as they came. */
export async function send(port, user, password, ...commands) {
  const socket = connect(port, "127.0.0.1");
  let replies = "";
  socket.on("data", (bytes) => {
    replies += bytes;
  });
  socket.end(Buffer.concat([["AUTH", user, password], ...commands].map(encode)));
  await once(socket, "close");
  if (/^-/m.test(replies)) throw new Error(replies);
  return replies.slice("+OK\r\n".length);
}
