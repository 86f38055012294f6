// A large scene is shown from one small picture. Once the view rests, this fetches what is in it at the screen's resolution.
import { bitmap } from "./api.js";

const REST = 150;
const LARGEST = 2048;

/** `addresses` give the whole scene's pictures, which have `baseScale` of their pixels to each of the scene's. */
export function followView(viewer, addresses, bounds, baseScale) {
  let [timer, wanted] = [0, ""];
  const follow = (view, scale) => {
    const [x, y] = [Math.max(0, Math.floor(view.x)), Math.max(0, Math.floor(view.y))];
    const window = { x, y, width: Math.min(Math.ceil(view.width) + 1, bounds.width - x), height: Math.min(Math.ceil(view.height) + 1, bounds.height - y) };
    const size = Math.max(16, Math.min(LARGEST, Math.ceil(Math.max(window.width, window.height) * scale)));
    const query = new URLSearchParams({ ...window, size }).toString();
    if (scale <= baseScale || query === wanted) return;
    wanted = query;
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const images = await Promise.all(addresses.map((address) => bitmap(address.replace(/size=\d+/, query)))).catch(() => null);
      if (!images || wanted !== query || viewer.onView !== follow) return;
      viewer.detail?.images.forEach((image) => image.close());
      viewer.detail = { images, window };
      viewer.draw();
    }, REST);
  };
  viewer.detail = null;
  viewer.onView = baseScale < 1 ? follow : null;
}
