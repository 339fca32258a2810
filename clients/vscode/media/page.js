// Runs in the web page: draws what the server sent, sorts its table, and reports clicks on its actions.
const host = acquireVsCodeApi();
const main = document.querySelector("main");
let order; // the column that was clicked, and 1 or -1

function sort() {
  const body = main.querySelector("tbody");
  const heading = [...main.querySelectorAll("th")].find((each) => each.textContent === order?.heading);
  if (!body || !heading) return;
  const keyOf = (row) => {
    const key = row.cells[heading.cellIndex]?.dataset.order;
    return key ? order.direction * Number(key) : Number.MAX_VALUE;
  };
  body.append(...[...body.rows].sort((first, second) => keyOf(first) - keyOf(second)));
  for (const each of main.querySelectorAll("th")) each.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order.direction > 0 ? "ascending" : "descending");
}

function act({ target }) {
  if (target.dataset.line) {
    host.postMessage({ line: Number(target.dataset.line) });
  } else if (target.dataset.row) {
    const row = document.getElementById(target.dataset.row);
    main.querySelector(".chosen")?.classList.remove("chosen");
    row.classList.add("chosen");
    row.scrollIntoView({ block: "nearest" });
  } else if (target.tagName === "TH") {
    const heading = target.textContent;
    order = { heading, direction: order?.heading === heading ? -order.direction : 1 };
    sort();
  }
}

window.addEventListener("message", ({ data }) => {
  if (data.isNew) order = undefined;
  main.innerHTML = data.html ?? "";
  sort();
});
main.addEventListener("click", act);
main.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.tagName === "TH") act(event);
});
host.postMessage({});
