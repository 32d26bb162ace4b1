"use strict";
// Every text comes ready-made from the engine's points: nothing is computed here.
const explore = document.getElementById("explore");
const { stops, statuses, judged, advised, groupTexts } = JSON.parse(document.getElementById("stops").textContent);
const slider = document.getElementById("slider");
const reset = document.getElementById("reset");
const holds = document.getElementById("holds");
const toAdvised = document.getElementById("advised");

// Every second part is a user's name, which keeps its own direction of writing.
function asNode(part, index) {
  const node = document.createElement(index % 2 ? "bdi" : "span");
  node.textContent = part;
  return node;
}

function show() {
  const stop = stops[slider.valueAsNumber];
  for (const cell of explore.querySelectorAll("[data-text]")) {
    cell.textContent = stop.texts[cell.dataset.text];
  }
  explore.querySelectorAll("li .status").forEach((badge, index) => {
    badge.textContent = statuses[stop.rules[index]] ?? "";
    badge.parentElement.hidden = !badge.textContent;
    badge.className = `status ${badge.textContent}`;
    const parts = groupTexts[stop.groups[index]] ?? [];
    badge.parentElement.querySelector(".unmet").replaceChildren(...parts.map(asNode));
  });
  holds.textContent = stop.texts.holds;
  holds.className = `status ${stop.passed ? "pass" : "fail"}`;
  slider.setAttribute("aria-valuetext", `${stop.texts.threshold}: ${holds.textContent}`);
  // A button that is truly disabled would drop the keyboard's focus.
  reset.setAttribute("aria-disabled", slider.valueAsNumber === judged);
  toAdvised?.setAttribute("aria-disabled", slider.valueAsNumber === advised);
}

function start() {
  slider.value = judged ?? Math.floor(stops.length / 2);
  show();
}

slider.addEventListener("input", show);
reset.addEventListener("click", start);
toAdvised?.addEventListener("click", () => {
  slider.value = advised;
  show();
});
reset.hidden = judged === null;
start();
explore.hidden = false;
