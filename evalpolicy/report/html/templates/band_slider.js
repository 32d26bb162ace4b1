"use strict";
// Every text comes ready-made from the engine's figures: nothing is computed here.
const explore = document.getElementById("explore");
const { stops, names, bands, judged } = JSON.parse(document.getElementById("stops").textContent);
const low = document.getElementById("low");
const high = document.getElementById("high");
const reset = document.getElementById("reset");

function write(name, text) {
  explore.querySelector(`[data-text="${name}"]`).textContent = text;
}

function show() {
  const texts = bands[low.valueAsNumber][high.valueAsNumber - low.valueAsNumber];
  names.forEach((name, index) => write(name, texts[index]));
  for (const end of [low, high]) {
    const rows = stops[end.id][end.valueAsNumber];
    write(end.id, rows);
    end.setAttribute("aria-valuetext", rows);
  }
  const isJudged = low.valueAsNumber === judged.low && high.valueAsNumber === judged.high;
  // A button that is truly disabled would drop the keyboard's focus.
  reset.setAttribute("aria-disabled", isJudged);
}

function start() {
  low.value = judged.low;
  high.value = judged.high;
  show();
}

// An end that reaches the other takes it along, so that they are never in the wrong order.
low.addEventListener("input", () => {
  high.value = Math.max(low.valueAsNumber, high.valueAsNumber);
  show();
});
high.addEventListener("input", () => {
  low.value = Math.min(low.valueAsNumber, high.valueAsNumber);
  show();
});
reset.addEventListener("click", start);
start();
explore.hidden = false;
