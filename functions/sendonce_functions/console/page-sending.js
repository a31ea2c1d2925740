// Whether a store can send: its pause, its provider's problems and its addresses.

import { find, get, getAll, patch, path, post } from "./api.js";
import { ask } from "./dialogs.js";
import { h } from "./dom.js";
import { inWords, relativeTime } from "./format.js";
import { button, copyable, field, input } from "./forms.js";
import { badge, card, dotted, facts, notice, pageHead, row } from "./parts.js";
import { redraw } from "./routes.js";
import { can, session } from "./session.js";

const PROVIDERS = {
  resend: { name: "Resend", hasKey: true },
  arawa: { name: "Arawa Mail", hasKey: true },
  postmark: { name: "Postmark", hasKey: true },
  ses: { name: "Amazon SES" },
  smtp: { name: "SMTP" },
  platform: { name: "The platform's account" },
};

export async function page() {
  const [store, provider, backup, addresses] = await Promise.all([
    get(`/v1/stores/${session.storeId}`),
    find("email-provider"),
    find("email-provider/backup"),
    getAll("email-addresses"),
  ]);
  return [
    pageHead("Sending", "What this store sends with, and anything that stops it.", pauseControl(store.pause)),
    card(
      "Provider",
      provider
        ? providerFacts(provider, "email-provider")
        : backup
          ? notice("warning", "Only a backup is connected.")
          : notice("bad", "No provider is connected, so every email ends as not sent."),
    ),
    backup && card("Backup", providerFacts(backup, "email-provider/backup")),
    h("h2.list-title", "Addresses"),
    addresses.length
      ? h(".card.rows", addresses.map(addressRow))
      : notice("warning", "This store has no sending address."),
  ];
}

function pauseControl(pause) {
  if (pause?.by_platform && !can("platform")) return h("p.muted", "Only the platform can lift its pause.");
  if (pause) return button("Allow sending", () => post("email-sending/allow").then(redraw), "primary");
  return button("Pause sending…", () =>
    ask({
      title: "Pause email sending?",
      about:
        "Every email waits, sign-in codes too. One whose deadline passes meanwhile is not sent. Webhook posts go on.",
      fields: [
        field("Reason", input({ name: "reason" }), "Shown to everyone who uses this console for the store."),
      ],
      confirm: "Pause",
      danger: true,
      action: (values) => post("email-sending/pause", values),
      done: redraw,
    }),
  );
}

function providerFacts({ type, settings, problems, rate_per_second, reports, report_url, last_report_at }, route) {
  const { name, hasKey } = PROVIDERS[type];
  return [
    problems.length
      ? problems.map((problem) => problemNotice(problem, route))
      : notice("good", "Connected, with no known problem."),
    facts([
      ["Service", name],
      ["Server", settings.host && `${settings.host}:${settings.port}`],
      ["Rate", `${rate_per_second} a second`],
      ["Last report", reports !== "none" && (last_report_at ? relativeTime(last_report_at) : "None yet")],
      ["Report URL", reports === "report_url" && copyable(report_url, "the report URL")],
    ]),
    hasKey && h(".actions", button("Replace the key…", () => replaceKey(route))),
  ];
}

function replaceKey(route) {
  setSecret(
    route,
    "api_key",
    "Provider's API key",
    "An email whose last try got no clear answer ends as maybe sent, since a new key could send it twice.",
  );
}

function problemNotice({ type, message, until }, route) {
  return notice(
    type === "key_refused" ? "bad" : "warning",
    h("p", message, until && [" Next try: ", relativeTime(until), "."]),
    type === "no_report_secret" && button("Set the secret…", () => setSecret(route, "report_secret", "Report secret")),
  );
}

function setSecret(route, name, label, about) {
  ask({
    title: `Set the ${label[0].toLowerCase()}${label.slice(1)}`,
    about,
    fields: [
      field(
        label,
        input({ name, type: "password", required: true, autocomplete: "new-password" }),
        "It is stored encrypted, and never shown again.",
      ),
    ],
    confirm: "Save",
    action: (values) => patch(route, values),
    done: redraw,
  });
}

function addressRow({ id, email, from_name, type, status }) {
  const url = path`email-addresses/${id}`;
  const isActive = status === "active";
  const archive = () =>
    ask({
      title: `Archive ${email}?`,
      about:
        "While it is archived, each of its emails ends as not sent when its turn comes, broadcasts included. " +
        "If you activate it again, those still waiting are sent.",
      confirm: "Archive",
      danger: true,
      action: () => post(`${url}/archive`),
      done: redraw,
    });
  return row(
    email,
    dotted(from_name, inWords(type)),
    badge(isActive ? "good" : "done", inWords(status)),
    isActive ? button("Archive…", archive) : button("Activate", () => post(`${url}/activate`).then(redraw)),
  );
}
