// News on the topics that the owner follows.

import { call } from "../api.js";
import { link } from "../chat/links.js";
import { el } from "../dom.js";
import { adder, field, form, labelled, select } from "../form.js";
import { panel, prose, row, rows, section, tabs } from "../parts.js";
import { head, sheet } from "../shell.js";
import { action, badge, button, empty } from "../ui.js";
import { dotted, sentence, t, when } from "../words.js";

const pageSize = 10;

/** @type {Record<string, string>} */
const paces = { 6: t`Every 6 hours`, 24: t`Every day`, 168: t`Every week` };

/** @type {Form} */
const topicForm = (done) => form([
  field(t`What should it look for?`, "brief", { rows: 3, required: true, placeholder: t`For example: new cycle routes around Lisbon` }, t`Public sites may learn these words.`),
  labelled(t`How often`, select("hours", paces, "24")),
], t`Follow`, ({ brief, hours }) => call("store/feed.follow", { brief, hours: Number(hours) }).then(done));

/** @param {Api.Story} story */
function story({ topic, headline, text, sources }) {
  return panel(badge(topic), el("h3", { dir: "auto" }, headline), prose(text), el("p", "hint links", sources?.map(({ url }) => url && link(url, t`Source`))));
}

/**
 * @param {string} [before]
 * @returns {Promise<Child[]>}
 */
async function editions(before) {
  const page = await call("store/feed", { before, limit: pageSize });
  /** @type {HTMLElement} */
  const more = button(t`Show earlier`, async () => more.replaceWith(el("div", "", await editions(page.at(-1)?.time))), "quiet");
  return [...page.map(({ time, stories }) => section(when(time), null, stories?.map(story))), ...(page.length === pageSize ? [more] : [])];
}

/** @param {Api.FeedTopic} topic */
function topic({ id = "", title, brief, hours = 24, last, problem }) {
  return row({
    title, detail: problem ? sentence(problem) : dotted(brief !== title && brief, paces[hours] ?? t`Every ${hours} hours`, last && t`Last looked: ${when(last)}`),
    end: action(t`Unfollow`, () => call("store/feed.unfollow", id), "quiet"),
  });
}

/** @type {Page} */
export default async function ({ args: [view = "news"] }) {
  const [topics, news] = await Promise.all([call("store/feed.topics"), editions()]);
  const follow = (/** @type {string} */ look) => adder(t`Follow a topic`, topicForm, look);
  if (!topics.length && !news.length) return sheet(head(t`Feed`), empty("feed", t`Your own front page`, t`Name a topic, and your agent brings you what is new, with its sources.`, follow("primary")));
  return sheet(head(t`Feed`), tabs("feed", view, { news: t`News`, topics: t`Topics` }),
    view === "topics" ? section(t`Topics`, follow("quiet"), rows(topics.map(topic), t`You follow no topic.`))
      : news.length ? news : empty("feed", t`Nothing new yet`, t`Stories appear here when there is something worth your time.`));
}
