// One broadcast: filling and trying a draft, sending it, and following it.

import { call, get, path, post } from "./api.js";
import { broadcastBadge, finishedCount, hasStarted, progressBar } from "./broadcast.js";
import { ask } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { explainReason } from "./explain.js";
import { counted, duration, exactTime, number, relativeTime } from "./format.js";
import { button, field, input } from "./forms.js";
import { poll, region } from "./loading.js";
import { mailView } from "./mail-frame.js";
import { backLink, card, notice, pageHead } from "./parts.js";
import { go, href, redraw } from "./routes.js";
import { can, now } from "./session.js";
import { uploadForm } from "./upload.js";
import { REASONS, STATES } from "./words.js";

const COUNTED = ["sent", "waiting", "sending", "retrying", "not_sent", "maybe_sent"];
const FAILURES_SHOWN = 5;

export async function page({ id }) {
  const url = path`broadcasts/${id}`;
  const broadcast = await get(url);
  const deleting = button("Delete", () => remove(url));
  return [
    backLink("Broadcasts", href("broadcasts")),
    pageHead(
      `Broadcast of ${broadcast.template_key}`,
      ["Created ", relativeTime(broadcast.created_at)],
      !hasStarted(broadcast) && deleting,
    ),
    broadcast.status === "draft" ? draft(url, broadcast) : progress(url, broadcast, deleting),
  ];
}

function draft(url, { recipients }) {
  const count = h("p");
  const showCount = (total) => fill(count, h("strong", counted(total, "recipient")), " so far.");
  const trial = region();
  const uploader = uploadForm({
    path: `${url}/recipients`,
    hint: "It needs a column headed email. Other columns fill the template, and one headed language picks its text. People whom it marks as opted out are skipped.",
    fields: h(
      "label.check",
      h("input", { type: "checkbox", name: "replace", value: "true" }),
      "Replace the data of those who are there already",
    ),
    done: () => trial.show(async () => void showCount((await get(url)).recipients)),
  });
  const send = () => {
    // Between two parts of a file the API sees no upload, and would send to those that it has.
    if (uploader.querySelector("progress")) throw new Error("Wait until the upload has ended.");
    return confirmSending(url);
  };
  showCount(recipients);
  return [
    card("1. Add recipients", count, uploader),
    card(
      "2. Try it out",
      h("p.muted", "A dry run fills the template for a sample of the recipients, and sends nothing."),
      h(
        ".actions",
        button("Dry run", () => trial.show(async () => findings(await dryRun(url)))),
      ),
      trial,
    ),
    card(
      "3. Send",
      h("p.muted", "Suppressed and unsubscribed addresses are left out."),
      h(".actions", button("Send…", send, "primary")),
    ),
  ];
}

function dryRun(url) {
  return post(`${url}/send`, { dry_run: true });
}

function findings({ recipients, estimated_seconds, sampled, sample, render_failures: failures, problems }) {
  if (!recipients) return notice("warning", "There are no recipients yet.");
  const time =
    estimated_seconds !== null && ` Sending will take about ${duration(estimated_seconds * 1000)}.`;
  const failed = failures.slice(0, FAILURES_SHOWN).map(({ to, reason }) => {
    const { why, detail } = explainReason(reason);
    return h("li", `${to}: ${detail || why}`);
  });
  return [
    problems.map(explainReason).map(({ why, detail }) => notice("bad", why || detail)),
    failures.length
      ? notice(
          "warning",
          h(
            "div",
            h(
              "p",
              `${failures.length} of ${sampled} sampled emails cannot be filled, and would not be sent.`,
              time,
            ),
            h("ul", failed),
          ),
        )
      : notice("good", `The template works for the ${counted(sampled, "recipient")} sampled.`, time),
    sample && sampleEmail(sample),
  ];
}

function sampleEmail(sample) {
  const view = mailView("Sample of the email");
  view.show(sample);
  return [
    h("p", h("span.muted", "To "), sample.to),
    h("p.mail-subject", h("span.muted", "Subject "), h("strong", sample.subject)),
    view,
  ];
}

async function confirmSending(url) {
  const trial = await dryRun(url);
  if (!trial.recipients) throw new Error("Add recipients first.");
  ask({
    title: `Send to ${counted(trial.recipients, "recipient")}?`,
    about: "Once it has started, a broadcast can be halted, but not edited.",
    fields: [
      findings(trial),
      field(
        "Start at",
        input({ type: "datetime-local", name: "at" }),
        "In your time zone. Leave it empty to start now.",
      ),
    ],
    confirm: "Send broadcast",
    danger: true,
    action({ at }) {
      const send_at = at ? new Date(at).getTime() : undefined;
      if (send_at < now()) throw new Error("That time has passed. Leave it empty to start now.");
      return post(`${url}/send`, { send_at });
    },
    done: redraw,
  });
}

function progress(url, first, deleting) {
  const element = h("section.card.padded.stack", { "aria-label": "Progress" });
  const draw = (broadcast) => {
    const { status, recipients, send_at } = broadcast;
    const title = `${number(finishedCount(broadcast))} of ${counted(recipients, "email")} finished`;
    if (hasStarted(broadcast)) deleting.remove();
    fill(
      element,
      h(".list-head", h("h2", title), broadcastBadge(broadcast)),
      status === "scheduled" &&
        notice(
          "open",
          h(
            "p",
            "It starts ",
            relativeTime(send_at),
            ", at ",
            exactTime(send_at),
            ". Until then it can be deleted.",
          ),
        ),
      broadcast.template_changed && changedNotice(url),
      status === "held" && heldNotice(url, broadcast.waiting_for),
      progressBar(broadcast),
      h(
        ".tiles",
        COUNTED.map((name) => tile(broadcast, name)),
      ),
      Object.entries(broadcast.reasons).map(([reason, count]) =>
        h("p", `${number(count)} not sent. ${explainReason(reason).why}`),
      ),
      ["sending", "held"].includes(status) && h(".actions", button("Halt…", () => halt(url))),
    );
    return status !== "finished" && (status !== "halted" || finishedCount(broadcast) < recipients);
  };
  if (draw(first)) poll(element, async () => draw(await get(url)));
  return element;
}

function tile({ id, counts }, status) {
  const content = [h("strong", number(counts[status] ?? 0)), h("span", STATES[status].label)];
  if (!counts[status] || !can("email")) return h(".tile", content);
  return h(
    "a.tile",
    { class: STATES[status].tone, href: href("emails", { broadcast_id: id, status }) },
    content,
  );
}

function heldNotice(url, reason) {
  const { why, advice } = REASONS[reason];
  return notice(
    "warning",
    h("p", why, " ", advice),
    button("Try now", () => post(`${url}/send`).then(redraw)),
  );
}

function changedNotice(url) {
  return notice(
    "warning",
    h("p", "Its template has changed since it was scheduled. As it stands, the earlier text goes."),
    button("Use the new text", () => post(`${url}/send`).then(redraw)),
  );
}

function halt(url) {
  ask({
    title: "Halt this broadcast?",
    about: "Those who have not had it never will: a halt is final. The store's other mail goes on.",
    confirm: "Halt",
    danger: true,
    action: () => post(`${url}/halt`),
    done: redraw,
  });
}

function remove(url) {
  ask({
    title: "Delete this broadcast?",
    about: "Its recipients go with it, and nothing is sent.",
    confirm: "Delete",
    danger: true,
    action: () => call("DELETE", url),
    done: () => go("broadcasts"),
  });
}
