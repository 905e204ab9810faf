// Lays out the Markdown that models write. It makes no picture, no control but a link that
// asks first, and nothing that loads. Every pattern takes time linear in the text.

import { el } from "../dom.js";
import { fileLink, link } from "./links.js";

/** Beyond this many characters a text is shown plain, and beyond this depth its lists and quotes are, so that none can stall the page. */
const [longest, deepest] = [50_000, 6];

const fence = /^ {0,8}```+[^`]*$/;
const heading = /^#{1,6} +/;
const item = /^ ?([-*+•]|\d{1,9}[.)]) +/;
const quote = /^> ?/;
const rule = /^(---+|\*\*\*+) *$/;
const row = /^\|.*\|\s*$/;

const span = new RegExp([
  /`(?<code>[^`\n]+)`/,
  /\*\*(?<strong>[^*\n]+)\*\*/,
  /(?<![\w*])\*(?<em>[^*\s][^*\n]*)(?<! )\*(?!\w)/,
  /~~(?<del>[^~\n]+)~~/,
  /!?\[(?<label>[^[\]\n]*)\]\((?<to>(?:[^\s()[]|\([^\s()[]*\))+)\)/,
  /(?<url>https?:\/\/[!#-&*-;=?-Z^_a-z~]*[\w/=&#%+-])/,
  /(?<![\w/.])(?<file>\/workspace\/[\p{L}\d_./-]*[\p{L}\d])/u,
].map((pattern) => pattern.source).join("|"), "gu");

/**
 * @param {Record<string, string | undefined>} found
 * @returns {Child}
 */
function drawSpan({ code, strong, em, del, label, to, url, file }) {
  if (code) return /^\/workspace\/.*\.\w+$/.test(code) ? fileLink(code, code) : el("code", "", code);
  if (to) return to.startsWith("/workspace/") ? fileLink(to, to) : link(to, label);
  if (url) return link(url);
  if (file) return fileLink(file, file);
  return el(strong ? "strong" : em ? "em" : "del", "", inline(strong ?? em ?? del ?? ""));
}

/** @param {string} text */
function inline(text) {
  let at = 0;
  const parts = [...text.matchAll(span)].map((match) => {
    const before = text.slice(at, match.index);
    at = match.index + match[0].length;
    return [before, drawSpan(match.groups ?? {})];
  });
  return [parts, text.slice(at)];
}

/** @param {string[]} lines */
function table(lines) {
  const rows = lines.filter((line) => !/^[\s|:-]+$/.test(line)).map((line) => line.trim().slice(1, -1).split(/(?<!\\)\|/));
  const cell = (/** @type {string} */ text, /** @type {number} */ i) => el(i || !text.trim() ? "td" : "th", "", inline(text.trim().replaceAll("\\|", "|")));
  return el("div", { className: "table", tabIndex: 0 }, el("table", "", rows.map((cells, i) => el("tr", "", cells.map((text) => cell(text, i))))));
}

/**
 * @param {string[]} lines
 * @param {number} depth
 * @returns {HTMLElement[]}
 */
function blocks(lines, depth) {
  if (depth > deepest) return [el("p", { dir: "auto" }, lines.join("\n"))];
  let at = 0;

  /** @param {(line: string) => boolean} belongs */
  const take = (belongs) => {
    const from = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(from, at);
  };

  const list = () => {
    const [items, start] = [/** @type {HTMLElement[]} */ ([]), parseInt(lines[at])];
    while (item.test(lines[at] ?? "") && isNaN(parseInt(lines[at])) === isNaN(start)) {
      const first = lines[at++].replace(item, "");
      const rest = take((line) => !line.trim() || line.startsWith("  "));
      const indent = new RegExp(`^ {0,${rest.find((line) => line.trim())?.search(/\S/) ?? 0}}`);
      items.push(el("li", "", blocks([first, ...rest.map((line) => line.replace(indent, ""))], depth + 1)));
    }
    return isNaN(start) ? el("ul", { dir: "auto" }, items) : el("ol", { dir: "auto", start }, items);
  };

  const block = () => {
    const first = lines[at];
    if (fence.test(first)) {
      at++;
      const code = take((line) => !fence.test(line));
      at++;
      return el("pre", "", code.join("\n"));
    }
    if (rule.test(first)) return at++, el("hr", "");
    if (item.test(first)) return list();
    if (quote.test(first)) return el("blockquote", "", blocks(take((line) => quote.test(line)).map((line) => line.replace(quote, "")), depth + 1));
    if (row.test(first)) return table(take((line) => row.test(line)));
    if (heading.test(first)) return el("p", { className: "title", dir: "auto" }, inline(lines[at++].replace(heading, "")));
    const prose = take((line) => line.trim() !== "" && ![fence, rule, item, quote, row, heading].some((mark) => mark.test(line)));
    return el("p", { dir: "auto" }, inline(prose.join("\n")));
  };

  const out = [];
  while (at < lines.length) {
    if (lines[at].trim() === "") at++;
    else out.push(block());
  }
  return out;
}

/** @param {string} text */
export const markdown = (text) => el("div", "markdown", blocks(text.split(/\r?\n/), text.length > longest ? Infinity : 0));
