// The box that explains what is pointed at.

function showTip(lines, x, y) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...lines.map((line, i) => element(i || lines.length === 1 ? "div" : "b", line)));
  const { clientWidth, clientHeight } = document.documentElement;
  tip.style.left = "0";
  tip.style.left = `${clamp(x + 14, 4, clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${y + 16 + tip.offsetHeight < clientHeight ? y + 16 : Math.max(y - 24 - tip.offsetHeight, 0)}px`;
}

function listenForTips() {
  const explain = ({ target }) => {
    const item = target.closest?.("[data-about]");
    const { left, bottom } = item?.getBoundingClientRect() ?? {};
    showTip(item && [item.dataset.about], left - 14, bottom - 12);
  };
  addEventListener("pointerover", explain);
  addEventListener("focusin", (event) => event.target.id !== "map" && explain(event));
  addEventListener("scroll", () => showTip(null), true);
  addEventListener("keydown", (event) => event.key === "Escape" && showTip(null));
}
