"use strict";
// Every text comes ready-made from the engine's points: nothing is computed here.
const explore = document.getElementById("explore");
const { stops, statuses, judged } = JSON.parse(document.getElementById("stops").textContent);
const slider = document.getElementById("slider");
const reset = document.getElementById("reset");
const holds = document.getElementById("holds");

function show() {
  const stop = stops[slider.valueAsNumber];
  for (const cell of explore.querySelectorAll("[data-text]")) {
    cell.textContent = stop.texts[cell.dataset.text];
  }
  explore.querySelectorAll("li .status").forEach((badge, index) => {
    badge.textContent = statuses[stop.rules[index]] ?? "";
    badge.parentElement.hidden = !badge.textContent;
    badge.className = `status ${badge.textContent}`;
  });
  holds.textContent = stop.texts.holds;
  holds.className = `status ${stop.passed ? "pass" : "fail"}`;
  slider.setAttribute("aria-valuetext", `${stop.texts.threshold}: ${holds.textContent}`);
  reset.disabled = slider.valueAsNumber === judged;
}

function start() {
  slider.value = judged ?? Math.floor(stops.length / 2);
  show();
}

slider.addEventListener("input", show);
reset.addEventListener("click", start);
reset.hidden = judged === null;
start();
explore.hidden = false;
