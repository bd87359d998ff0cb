// Starts a server, gives it some tenants with a changing load, and takes a picture of its console.
// Its arguments are the `hither` binary and the picture's path.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { encode, launchBrowser, send } from "./drivers.js";

const [binary, path] = process.argv.slice(2);
const [SECONDS, TICK_MS] = [60, 10];
const password = randomUUID();

/** Each tenant's quota, its commands for each tick at some second, and its command with some number. */
const TENANTS = {
  shop: [
    "64mb",
    (second) => 150 + 70 * Math.sin(second / 6),
    (it) => (it % 9 ? ["GET", `item:${it % 5000}`] : ["SET", `item:${it % 5000}`, "x".repeat(2000)]),
  ],
  sessions: [
    "32mb",
    (second) => 80 + 25 * Math.cos(second / 4),
    (it) => ["SET", `session:${it}`, "x".repeat(100), "EX", 12],
  ],
  scores: [
    "32mb",
    (second) => (second % 30 > 18 ? 130 : 30),
    (it) => ["ZINCRBY", `board:${it % 7}`, 1, `player:${(it * 7919) % 100_003}`],
  ],
  events: ["64mb", (second) => 10 + second / 2, (it) => ["RPUSH", "queue", `${it}:${"x".repeat(200)}`]],
};

const flags = ["serve", "--port", "0", "--metrics-port", "0"];
const server = spawn(binary, flags, { env: { HITHER_PASSWORD: password }, stdio: ["ignore", "pipe", "inherit"] });
process.on("exit", () => server.kill());
const [ready] = await once(createInterface(server.stdout), "line");
const [port, url] = [ready.match(/ready on \S+:(\d+)/)[1], ready.match(/http:\/\/[\d.:]+/)[0]];

const started = Date.now();
for (const [name, [quota, commandsAt, command]] of Object.entries(TENANTS)) {
  await send(port, "default", password, ["TENANT", "CREATE", name, "PASSWORD", password, "MEMORY", quota]);
  const socket = connect(port, "127.0.0.1").setNoDelay().resume();
  socket.write(encode(["AUTH", name, password]));
  let number = 0;
  setInterval(() => {
    const length = Math.round(commandsAt((Date.now() - started) / 1000));
    socket.write(Array.from({ length }, () => `${command(number++).join(" ")}\r\n`).join(""));
  }, TICK_MS);
}

const browser = await launchBrowser();
const httpCredentials = { username: "default", password };
const page = await browser.newPage({ httpCredentials, viewport: { width: 1200, height: 820 }, colorScheme: "dark" });
await page.goto(url);
await page.waitForTimeout((SECONDS - 0.5) * 1000);
await page.screenshot({ path });
await browser.close();
process.exit();
