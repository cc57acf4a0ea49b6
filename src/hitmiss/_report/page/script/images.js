// Where an item's image comes from: this file, the folder that it was written beside, or one that the reader picks.

import { data } from "./data.js";
import { byId } from "./dom.js";
import { itemName } from "./rows.js";
import { Store } from "./store.js";

/** @typedef {{address: string, size: Size}} ItemImage the size is in the units of the boxes */

/** @type {EmbeddedImages} */
const embedded = JSON.parse(data.list ? (byId("images").textContent ?? "") : "{}");

/** The files of the folder that the reader picked, by name and by name less its extension. */
export const pickedFolder = new Store({ files: /** @type {Map<string, File>} */ (new Map()) });

/** @type {Map<number, Promise<ItemImage | null>>} */
const loaded = new Map();

/** @param {string} name */
const stemOf = (name) => name.replace(/\.[^./]*$/, "");

/**
 * Null if it cannot be loaded.
 * @param {number} item
 * @param {string} address
 * @returns {Promise<ItemImage | null>}
 */
function probe(item, address) {
  return new Promise((resolve) => {
    const image = new Image();
    image.onload = () => {
      resolve({ address, size: data.list?.items.size?.[item] ?? [image.naturalWidth, image.naturalHeight] });
    };
    image.onerror = () => resolve(null);
    image.src = address;
  });
}

/** @param {number} item */
function pickedFile(item) {
  const { files } = pickedFolder.value;
  const name = itemName(item).replace(/^.*[/\\]/, "");
  return files.get(name) ?? files.get(stemOf(name));
}

/**
 * @param {number} item
 * @returns {Promise<ItemImage | null>}
 */
async function load(item) {
  const file = pickedFile(item);
  if (file) return probe(item, URL.createObjectURL(file));
  if (item in embedded) return { address: embedded[item].source, size: embedded[item].size };
  const link = data.list?.links?.[item];
  return link ? probe(item, link) : null;
}

/** @param {number} item */
export function imageOf(item) {
  const image = loaded.get(item) ?? load(item);
  loaded.set(item, image);
  return image;
}

const isWrittenWithImages = data.list?.links?.some(Boolean) ?? false;

export function hasImages() {
  return isWrittenWithImages || pickedFolder.value.files.size > 0;
}

/**
 * Returns the number of items that have an image among the files.
 * @param {File[]} chosen
 */
export function useFolder(chosen) {
  const images = chosen.filter((file) => file.type.startsWith("image/"));
  /** @type {Map<string, File>} */
  const files = new Map();
  /** @type {Set<string>} */
  const ambiguous = new Set(); // to show no image is better than to show another item's
  for (const file of images) {
    for (const name of new Set([file.name, stemOf(file.name)])) {
      if (files.has(name)) ambiguous.add(name);
      files.set(name, file);
    }
  }
  for (const name of ambiguous) files.delete(name);
  loaded.clear();
  pickedFolder.update({ files });
  return data.list?.items.id.filter((_, item) => pickedFile(item)).length ?? 0;
}
