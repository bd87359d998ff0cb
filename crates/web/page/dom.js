// Building the page. Every string becomes a text node, and the page's policy forbids any other way.

import { plain } from "./format.js";

/** @typedef {Node | string} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties Or only its classes.
 * @param {Child[]} children A string's invisible characters become escapes.
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  element.append(...children.map((it) => (typeof it === "string" ? plain(it) : it)));
  return element;
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** Shows what is wrong across the top of the page, or with `null` that nothing is. @param {unknown} error */
export function notify(error) {
  const notice = document.getElementById("notice");
  if (notice) Object.assign(notice, { hidden: error === null, textContent: plain(messageOf(error ?? "")) });
}

/** Does `work`, and shows in `place` why it failed. @param {Element} place @param {() => Promise<void>} work */
export const attempt = (place, work) =>
  work().catch((error) => place.replaceChildren(make("p", "code padded bad", messageOf(error))));

/** A button that is disabled while its work lasts. @param {string} label @param {() => unknown} work */
export function button(label, work, className = "") {
  const element = make("button", { type: "button", className }, label);
  element.onclick = async () => {
    element.disabled = true;
    try {
      await work();
    } finally {
      element.disabled = false;
    }
  };
  return element;
}

/** A row of controls whose work is done on Enter, and by its button. @param {() => unknown} work @param {Child[]} children */
export function form(work, ...children) {
  const element = make("form", "bar", ...children);
  element.onsubmit = (event) => {
    event.preventDefault();
    work();
  };
  return element;
}

/** @param {string} label @param {string} placeholder */
export const field = (label, placeholder = label, className = "grow code") =>
  make("input", { ariaLabel: label, placeholder, className, spellcheck: false, autocomplete: "off" });

/** @param {string} text */
export const empty = (text) => make("p", "empty", text);

/**
 * A heading that starts with `#` is that of a column of numbers.
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const titles = headings.map((it) => make("th", it[0] === "#" ? "number" : "", it.replace("#", "")));
  const body = make("tbody");
  for (const cells of rows) body.append(row(headings, cells));
  return make("table", {}, make("thead", {}, make("tr", {}, ...titles)), body);
}

/** @param {string[]} headings @param {Child[]} cells */
export const row = (headings, cells) =>
  make("tr", {}, ...cells.map((cell, index) => make("td", headings[index][0] === "#" ? "number" : "", cell)));

/** A bar of parts. @param {string} className @param {[string, number][]} parts Each one's class and share. */
export function meter(className, ...parts) {
  const pieces = parts.map(([className, share]) => {
    const piece = make("span", className);
    piece.style.width = `${Math.min(100, 100 * share || 0)}%`;
    return piece;
  });
  return make("span", `meter ${className}`, ...pieces);
}

/** @param {string} view @param {string} tenant */
export const addressOf = (view, tenant) => `#${view}${tenant && `?${new URLSearchParams({ tenant })}`}`;

/**
 * The head of a view that the operator can narrow to one tenant.
 * @param {import("./api.js").Context} context
 * @param {string} view
 * @param {Child[]} children
 */
export function scopeBar({ session, tenant }, view, ...children) {
  if (!session.is_operator) return make("div", "bar", make("h1", {}, session.tenant), ...children);
  const name = field("Tenant", "Go to a tenant", "end");
  const all = tenant === null ? [] : [make("a", { href: addressOf(view, "") }, "All tenants")];
  const go = () => location.assign(addressOf(view, name.value.trim()));
  return form(go, make("h1", {}, tenant ?? "All tenants"), ...children, name, ...all);
}
