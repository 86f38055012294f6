// Tables of figures. A click on one opens the regions behind it.
import { explain, post, thumbnail } from "./api.js";
import { button, el, fill, notify, openDialog } from "./dom.js";
import { voteList } from "./evidence.js";
import { stateChip } from "./words.js";

async function openBehind(root, title, { text, behind, count }) {
  const { regions } = await post("regions", { region_ids: behind });
  const tile = (region) => el("a.tile", { href: `review?region=${region.id}`, target: "_blank", "data-region": region.id },
    el("img", { src: thumbnail(root, region.id), alt: "Before and after", loading: "lazy" }),
    el("b.name", {}, region.claim), el("span", {}, stateChip(region)), voteList(region.votes));
  const dialog = openDialog(root,
    el("div.row", {}, el("h2.grow", {}, `${title}: ${text}`), button("Close", "Esc", () => dialog.close())),
    el("p.quiet", {}, `${regions.length} of the ${count} regions behind it, any disagreements first. Those that you may still be asked about are left out.`),
    el("div.grid", {}, regions.map(tile)));
  dialog.classList.add("behind");
}

export function start(root, { tables }) {
  const cell = (title, figure) => el("td", {},
    figure.count ? button(figure.text, "", () => openBehind(root, title, figure).catch((error) => notify(root, explain(error))), "link") : figure.text,
    figure.note && el("small.quiet", {}, figure.note));
  root.classList.add("figures");
  fill(root, tables.filter(({ rows }) => rows.length).map(({ title, headers, rows, caption }) =>
    el(`section${rows.length === 1 && title === "Agreement" ? ".headline" : ""}`, { "aria-label": title },
      el("h2", {}, title),
      el("table", {},
        el("tr", {}, headers.map((header) => el("th", {}, header))),
        rows.map((row) => el("tr", {}, row.map((figure, column) => cell(headers[column], figure))))),
      caption && el("p.quiet", {}, caption))));
}
