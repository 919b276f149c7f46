// The text area, with its line numbers and its marks.

import { byId, h, render } from "./dom.js";

/** @import { Finding } from "./berth.js" */

const LINE_HEIGHT = 20;

export const text = byId("text", HTMLTextAreaElement);
const gutter = byId("gutter", HTMLElement);
const marks = byId("marks", HTMLElement);

function follow() {
  gutter.scrollTop = text.scrollTop;
  marks.style.transform = `translateY(${-text.scrollTop}px)`;
}
text.onscroll = follow;

/** @type {(content: string, findings: Finding[]) => void} */
export function show(content, findings) {
  if (text.value !== content) text.value = content;
  render(gutter, content.split("\n").map((_, i) => i + 1).join("\n"));
  render(marks, findings.filter((f) => f.line > 0).map((f) =>
    h("div", { class: f.severity, style: { top: `${(f.line - 1) * LINE_HEIGHT}px` } })));
  follow();
}

/** @param {string} line */
function widthOf(line) {
  const canvas = document.createElement("canvas").getContext("2d");
  if (!canvas) return 0;
  canvas.font = getComputedStyle(text).font;
  return canvas.measureText(line.replaceAll("\t", "  ")).width;
}

/**
 * Selects the rest of a finding's line, and brings it into sight.
 * @param {Finding} finding
 */
export function reveal({ line, column }) {
  const lines = text.value.split("\n");
  const index = Math.max(0, line - 1);
  const own = lines[index] ?? "";
  const start = lines.slice(0, index).reduce((sum, one) => sum + one.length + 1, 0);
  const before = [...own].slice(0, Math.max(0, column - 1)).join("");
  text.focus({ preventScroll: true });
  text.setSelectionRange(start + before.length, start + own.length);
  text.scrollTo(widthOf(before) - text.clientWidth / 3, (index - 3) * LINE_HEIGHT);
  text.scrollIntoView({ block: "nearest" });
}
