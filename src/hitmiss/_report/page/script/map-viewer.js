// Opens an image's label maps at full size. The layers share one view, so that they can be compared at any zoom.

import { all, byId, element, fill, svgElement, typedById, typedIn } from "./dom.js";
import { Zoom } from "./zoom.js";

export function startMapViewer() {
  const dialog = typedById("map-viewer", HTMLDialogElement);
  const svg = typedById("map-stage", SVGSVGElement);
  const zoom = new Zoom(svg, dialog);

  /** @param {HTMLImageElement} chosen */
  function open(chosen) {
    const overlay = chosen.closest(".overlay") ?? chosen;
    const [width, height] = [chosen.naturalWidth, chosen.naturalHeight];
    const images = [...overlay.querySelectorAll("img")];
    const buttons = images.map((image) =>
      element("button", { type: "button", onclick: () => show(image) }, image.nextElementSibling?.textContent),
    );
    /** @param {HTMLImageElement} image */
    function show(image) {
      fill(svg, svgElement("image", { href: image.src, width, height }));
      for (const [place, each] of buttons.entries()) each.setAttribute("aria-pressed", String(images[place] === image));
    }
    fill(byId("map-title"), overlay.querySelector("h3")?.textContent);
    fill(byId("map-panels"), ...buttons);
    fill(byId("map-key"), overlay.querySelector(".swatches")?.cloneNode(true));
    dialog.showModal();
    show(chosen);
    zoom.reset([width, height]);
  }

  for (const panel of all(".overlay .panels button"))
    panel.onclick = () => open(typedIn(panel, "img", HTMLImageElement));
  byId("close-map").onclick = () => dialog.close();
  dialog.onkeydown = (event) => !zoom.onKey(event);
}
