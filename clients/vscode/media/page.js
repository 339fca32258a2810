// Runs in the web page: draws what the server sent, sorts its table, and reports clicks on its actions.
const host = acquireVsCodeApi();
const main = document.querySelector("main");
let order; // the column that was clicked, and 1 or -1

function sort() {
  const table = main.querySelector("table");
  const heading = [...main.querySelectorAll("th")].find((each) => each.textContent === order?.heading);
  if (!heading) return;
  const keyOf = (body) => {
    const key = body.rows[0].cells[heading.cellIndex]?.dataset.order;
    return key ? order.direction * Number(key) : Number.MAX_VALUE;
  };
  table.append(...[...table.tBodies].sort((first, second) => keyOf(first) - keyOf(second)));
  for (const each of main.querySelectorAll("th")) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order.direction > 0 ? "ascending" : "descending");
}

// Each step makes the table narrower.
function fit() {
  for (const steps of [
    "",
    "narrow",
    "narrow small",
    "narrow small upright",
    "narrow small upright wrapped",
  ]) {
    main.className = steps;
    if (main.scrollWidth <= main.clientWidth) return;
  }
}

function act({ target }) {
  const point = target.closest("[data-rows]");
  const heading = target.closest("th")?.textContent;
  if (target.dataset.line) {
    host.postMessage({ line: Number(target.dataset.line) });
  } else if (point) {
    const rows = point.dataset.rows.split(" ").map((number) => document.getElementById(`row${number}`));
    for (const row of main.querySelectorAll("tbody")) row.classList.toggle("chosen", rows.includes(row));
    rows[0].scrollIntoView({ block: "center" });
  } else if (heading) {
    order = { heading, direction: order?.heading === heading ? -order.direction : 1 };
    sort();
    fit();
  }
}

window.addEventListener("message", ({ data }) => {
  if (data.isNew) order = undefined;
  document.querySelector("header").textContent = data.notice;
  main.innerHTML = data.html ?? "";
  sort();
  fit();
});
window.addEventListener("resize", fit);
main.addEventListener("click", act);
main.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.tagName === "TH") act(event);
});
host.postMessage({});
