// How far a broadcast has got.

import { h } from "./dom.js";
import { inWords } from "./format.js";
import { badge } from "./parts.js";

const TONES = {
  draft: "done",
  scheduled: "open",
  sending: "open",
  held: "warning",
  halted: "bad",
  finished: "good",
};

export function broadcastBadge({ status }) {
  return badge(TONES[status], inWords(status));
}

export function finishedCount({ counts: { sent = 0, not_sent = 0, maybe_sent = 0 } }) {
  return sent + not_sent + maybe_sent;
}

export function hasStarted({ status }) {
  return !["draft", "scheduled"].includes(status);
}

export function progressBar(broadcast) {
  return h("progress", {
    max: broadcast.recipients,
    value: finishedCount(broadcast),
    "aria-label": "Emails finished",
  });
}
