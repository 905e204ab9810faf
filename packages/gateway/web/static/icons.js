// Line icons, each one path on a grid of 24.

const ring = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const paths = {
  activity: "M3 12h4l3-8 4 16 3-8h4",
  appliance: "M4 5h16v6H4zM4 13h16v6H4zM8 8h.01M8 16h.01",
  attach: "M20 11l-8 8a5 5 0 0 1-7-7l8-8a3.3 3.3 0 0 1 5 5l-8 8a1.6 1.6 0 0 1-2.5-2.5L15 7",
  back: "M15 5l-7 7 7 7",
  calendar: "M4 6h16v14H4zM4 10h16M8 3v4M16 3v4",
  chat: "M12 4c5 0 9 3.3 9 7.5S17 19 12 19c-1 0-2-.1-3-.4L4 20l1.2-3.6C3.8 15 3 13.4 3 11.5 3 7.3 7 4 12 4z",
  chats: "M4 7h16M4 12h16M4 17h10",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clock: ring + "M12 7v5l3 2",
  close: "M6 6l12 12M18 6L6 18",
  feed: "M4 5h13v14H6a2 2 0 0 1-2-2zM17 9h3v8a2 2 0 0 1-3 2M8 9h5M8 13h5",
  file: "M6 3h8l4 4v14H6zM14 3v4h4M9 12h6M9 16h6",
  globe: ring + "M3 12h18M12 3c4 5 4 13 0 18M12 3c-4 5-4 13 0 18",
  goals: "M6 21V4M6 5h12l-2.5 4L18 13H6",
  ideas: "M9 18h6M10 21h4M9 15c0-2-3-3-3-6a6 6 0 0 1 12 0c0 3-3 4-3 6z",
  key: "M8 11a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM11 12l8-8M16 7l3 3",
  library: "M3 6h7l2 2h9v11H3z",
  mail: "M3 6h18v13H3zM3 7l9 7 9-7",
  memory: "M7 4h10v17l-5-4-5 4z",
  mic: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM6 11a6 6 0 0 0 12 0M12 17v4",
  money: "M3 6h18v13H3zM3 10h18M7 15h4",
  more: "M5 12h.5M12 12h.5M19 12h.5",
  next: "M9 5l7 7-7 7",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4 21c1-7 15-7 16 0",
  phone: "M7 3h10v18H7zM11 18h2",
  picture: "M4 5h16v14H4zM4 16l5-5 5 5 2-2 4 4M15 9h.01",
  plug: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  plus: "M12 5v14M5 12h14",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  send: "M12 19V5M6 11l6-6 6 6",
  shield: "M12 3l8 3v6c0 5-4 8-8 9-4-1-8-4-8-9V6zM9 12l2 2 4-4",
  spark: "M12 3l2.3 6.7L21 12l-6.7 2.3L12 21l-2.3-6.7L3 12l6.7-2.3z",
  stop: "M7 7h10v10H7z",
  table: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
};

/** @typedef {keyof typeof paths} Icon */

/** @param {Icon} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.ariaHidden = "true";
  path.setAttribute("d", paths[name]);
  svg.append(path);
  return svg;
}
