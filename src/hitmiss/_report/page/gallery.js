// Examples of errors, as crops with their boxes or as ids.

const GROUPS_AT_ONCE = 8;

function cropOf(example) {
  const [width, height] = example.size;
  const picture = element("img", { src: `data:image/jpeg;base64,${example.jpeg}`, alt: example.name, width, height });
  const frame = element("div", { className: "frame" }, picture);
  frame.style.width = `${100 * Math.min(width / height, 1)}%`;
  for (const [side, box] of Object.entries(example.boxes)) {
    if (!box) continue;
    const [left, top, width, height] = box.map((share) => `${share}%`);
    Object.assign(frame.appendChild(element("span", { className: side })).style, { left, top, width, height });
  }
  const caption = element("figcaption", {}, element("span", {}, example.name), element("span", {}, example.caption));
  const title = `${example.name}\n${example.caption}`;
  return element("figure", { title }, element("div", { className: "mount" }, frame), caption);
}

function chipOf(example) {
  return element("li", {}, example.name, example.caption && element("small", {}, example.caption));
}

// A group has `rows` among the examples, or only `names`.
function sampleOf(group) {
  const examples = group.rows?.map((row) => data.gallery.examples[row]) ?? group.names.map((name) => ({ name }));
  const [pictured, named] = [examples.filter((each) => each.jpeg), examples.filter((each) => !each.jpeg)];
  const isSample = examples.length < group.size;
  return [
    pictured.length && element("div", { className: "crops" }, ...pictured.map(cropOf)),
    named.length && element("ul", { className: "chips" }, ...named.map(chipOf)),
    isSample && element("p", { className: "aside" }, `A sample: ${examples.length} of ${whole(group.size)}.`),
  ].filter((part) => part);
}

function groupOf(group) {
  const errors = group.size === 1 ? "1 error" : `${whole(group.size)} errors`;
  const heading = element("h4", {}, group.subject, " ", element("span", { className: "tag" }, group.why), " ");
  heading.append(element("span", { className: "aside" }, `${errors}. ${group.remark}`));
  return element("div", { className: "group" }, heading, ...sampleOf(group));
}

function startGallery({ groups }) {
  const filters = { subject: byId("gallery-subject"), why: byId("gallery-why") };
  const more = byId("more-groups");

  function show(most) {
    const passes = (group) => Object.entries(filters).every(([key, { value }]) => !value || group[key] === value);
    const chosen = groups.filter(passes);
    byId("groups").replaceChildren(...chosen.slice(0, most).map(groupOf));
    if (!chosen.length) byId("groups").append(element("p", {}, "No group fits both choices."));
    more.hidden = chosen.length <= most;
    more.textContent = `Show more (${most} of ${whole(chosen.length)} groups are shown)`;
    more.onclick = () => show(most + 2 * GROUPS_AT_ONCE);
  }

  for (const [key, select] of Object.entries(filters)) {
    const values = [...new Set(groups.map((group) => group[key]))].sort(new Intl.Collator("en", { numeric: true }).compare);
    select.append(...values.map((value) => element("option", { value }, value)));
    select.onchange = () => show(GROUPS_AT_ONCE);
  }
  show(GROUPS_AT_ONCE);
}

if (byId("gallery")) startGallery(data.gallery);
