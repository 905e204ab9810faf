// Lays out the little Markdown that models write. It makes no link, picture or
// control: an address could carry private data out at a click, or with none.

import { el } from "./dom.js";

/** Beyond this many characters an answer is shown plain, so that none can stall the page. */
const longest = 50_000;

const fence = /^\s*```/;
const heading = /^#{1,6} +/;
const bullet = /^ ?[-*•] +/;
const numbered = /^ ?\d{1,9}[.)] +/;
const row = /^\|.*\|\s*$/;

/** @param {string} text */
function inline(text) {
  return text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/).map((part, i) => {
    if (i % 2 === 0) return part;
    return part.startsWith("`") ? el("code", {}, part.slice(1, -1)) : el("strong", {}, part.slice(2, -2));
  });
}

/** @param {string[]} lines */
function table(lines) {
  const rows = lines.filter((line) => !/^[\s|:-]+$/.test(line)).map((line) => line.trim().slice(1, -1).split("|"));
  return el("table", {}, ...rows.map((cells, i) => el("tr", {}, ...cells.map((cell) => el(i ? "td" : "th", {}, ...inline(cell.trim()))))));
}

/**
 * @param {string} text
 * @returns {HTMLElement[]}
 */
export function format(text) {
  if (text.length > longest) return [el("p", { dir: "auto" }, text)];
  const lines = text.split("\n");
  let at = 0;

  /** @param {(line: string) => boolean} belongs */
  const take = (belongs) => {
    const from = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(from, at);
  };
  /** @param {RegExp} mark */
  const items = (mark) => take((line) => mark.test(line)).map((line) => el("li", {}, ...inline(line.replace(mark, ""))));

  const block = () => {
    const first = lines[at];
    if (fence.test(first)) {
      at++;
      const code = take((line) => !fence.test(line));
      at++;
      return el("pre", {}, code.join("\n"));
    }
    if (bullet.test(first)) return el("ul", { dir: "auto" }, ...items(bullet));
    if (numbered.test(first)) return el("ol", { dir: "auto", start: parseInt(first) }, ...items(numbered));
    if (row.test(first)) return table(take((line) => row.test(line)));
    if (heading.test(first)) return el("p", { dir: "auto" }, el("strong", {}, ...inline(lines[at++].replace(heading, ""))));
    const prose = take((line) => line.trim() !== "" && ![fence, bullet, numbered, row, heading].some((mark) => mark.test(line)));
    return el("p", { dir: "auto" }, ...inline(prose.join("\n")));
  };

  const blocks = [];
  while (at < lines.length) {
    if (lines[at].trim() === "") at++;
    else blocks.push(block());
  }
  return blocks;
}
