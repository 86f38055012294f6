// A double click presses once. The first press often puts another card, person or file under the pointer,
// and the second would act on that unseen. This runs on every page, ahead of Streamlit and of our components.
(() => {
  const [TOO_SOON, SAME_PLACE] = [300, 8];
  const MAY_REPEAT = '.repeats, [data-testid^="stNumberInputStep"]';
  let last = null;

  window.changeboardClicks?.abort();
  window.changeboardClicks = new AbortController();
  addEventListener("click", (event) => {
    const pressed = event.composedPath().find((node) => node.tagName === "BUTTON");
    // A press from the keyboard has a detail of 0.
    if (!pressed || !event.detail || pressed.matches(MAY_REPEAT)) return;
    const soon = last && TOO_SOON > event.timeStamp - last.timeStamp && SAME_PLACE > Math.hypot(event.x - last.x, event.y - last.y);
    if (event.detail === 1 && !soon) return void (last = event);
    event.preventDefault();
    event.stopImmediatePropagation();
  }, { capture: true, signal: window.changeboardClicks.signal });
})();
