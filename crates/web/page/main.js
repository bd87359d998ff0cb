// The console's entry: it shows the view that the address names. An address alone never changes anything.

import { getSession } from "./api.js";
import { showAttached } from "./attached.js";
import { addressOf, make, notify } from "./dom.js";
import { showEditor } from "./editor.js";
import { showFunctions } from "./functions.js";
import { showKeys } from "./keys.js";
import { showOverview } from "./overview.js";
import { showSlowLog } from "./slowlog.js";

const VIEWS = [
  { name: "overview", title: "Overview", show: showOverview },
  { name: "functions", title: "Functions", show: showFunctions },
  { name: "attached", title: "Attached clients", show: showAttached },
  { name: "keys", title: "Keys", show: showKeys },
  { name: "editor", title: "Editor", show: showEditor },
  { name: "slowlog", title: "Slow log", show: showSlowLog },
];

let current = new AbortController();

/** @param {import("./api.js").Session} session @param {HTMLElement} main */
function navigate(session, main) {
  const [name, query] = location.hash.slice(1).split("?");
  const view = VIEWS.find((it) => it.name === name) ?? VIEWS[0];
  const tenant = session.is_operator ? new URLSearchParams(query).get("tenant") : null;
  const links = VIEWS.map((it) =>
    make("a", { href: addressOf(it.name, tenant ?? ""), ariaCurrent: it === view ? "page" : null }, it.title),
  );
  document.querySelector("nav")?.replaceChildren(...links);
  document.title = `${view.title} · Hither`;
  current.abort();
  current = new AbortController();
  notify(null);
  main.replaceChildren();
  view.show(main, { session, tenant, signal: current.signal });
}

try {
  const [session, main] = [await getSession(), document.querySelector("main") ?? document.body];
  const login = document.getElementById("login");
  login?.replaceChildren(
    make("span", {}, `${session.tenant} `),
    make("span", { className: "tag", title: `Hither ${session.version}` }, session.role),
  );
  addEventListener("hashchange", () => navigate(session, main));
  navigate(session, main);
} catch (error) {
  notify(error);
}
