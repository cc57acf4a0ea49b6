// The table of classes. With many, it shows those with the most errors, and has a search.

const CLASSES_AT_ONCE = 15;

function startClasses({ names, fixed, spans, scarce }) {
  const columns = [...document.querySelectorAll("#classes [data-name]")].map((heading) => heading.dataset.name);
  const [field, more, body] = ["class-search", "more-classes", "class-rows"].map(byId);
  const isScarce = new Set(scarce);
  const isMany = names.length > CLASSES_AT_ONCE;
  let shown = [];

  function cellOf(label, name) {
    const isFixed = name in fixed;
    const interval = (isFixed || state === data.last) && spans[name]?.[label];
    const text = isFixed ? fixed[name][label] : classFigure(label, name);
    return element("td", {}, element("span", {}, text), interval && element("small", {}, interval));
  }

  function rowOf(label) {
    const name = element("th", { scope: "row", className: "text" }, names[label], isScarce.has(label) && " *");
    return element("tr", {}, name, ...columns.map((column) => cellOf(label, column)));
  }

  function update() {
    body.replaceChildren(...shown.map(rowOf));
    byId("class-gaps").hidden = shown.every((label) => classFigure(label, "tp") !== UNKNOWN);
  }

  function show(most) {
    const chosen = isMany ? classesMatching(field.value) : [...names.keys()];
    shown = chosen.slice(0, most);
    byId("class-scope").textContent = `${whole(shown.length)} of ${whole(chosen.length)} classes, the most errors first.`;
    more.hidden = chosen.length <= most;
    more.onclick = () => show(most + 4 * CLASSES_AT_ONCE);
    update();
  }

  byId("class-finder").hidden = !isMany;
  field.oninput = () => show(CLASSES_AT_ONCE);
  show(CLASSES_AT_ONCE);
  follow(update);
}

if (byId("classes")) startClasses(data.classes);
