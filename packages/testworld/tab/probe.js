// Runs in each document before the app does.

globalThis.probe = {
  fault: "",
  drawn: () => !!document.querySelector("main:not([aria-busy]) h1"),
  visible: (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility()),

  control(label) {
    const named = (e) => [e.ariaLabel, ...e.innerText.trim().split("\n", 2), e.firstChild?.textContent].includes(label);
    const within = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
    const found = probe.visible("button, a, summary, [role=link], label").findLast((e) => within.contains(e) && named(e));
    return found?.control ?? found;
  },

  focus(e) {
    if (!e || e.tabIndex < 0 || e.ariaBusy || !probe.drawn()) return false;
    e.focus();
    e.select?.();
    return document.activeElement === e;
  },

  // What a mouse can do and a keyboard cannot, and what sticks out at the side.
  flaws: () => [
    ...probe.visible("*").filter((e) => e.onclick && e.tabIndex < 0).map((e) => `no keyboard reaches ${e.outerHTML}`),
    ...probe.visible("html, main, .scroll, #cards, .card, dialog").filter((e) => e.scrollWidth > e.clientWidth).map((e) => `${e.localName}.${e.className} is too wide`),
  ],
};

addEventListener("error", (event) => (probe.fault ||= event.message ?? ""));
addEventListener("unhandledrejection", (event) => (probe.fault ||= String(event.reason.stack ?? event.reason)));
addEventListener("securitypolicyviolation", (event) => (probe.fault ||= `${event.violatedDirective} refused ${event.blockedURI}`));
