// The search takes a leading dash to mean "without", so that --report would find nothing.
document.querySelector(".md-search__input")?.addEventListener("input", ({ target }) => {
  const query = target.value.replace(/(^|\s)-+(?=\w)/g, "$1");
  if (query !== target.value) target.value = query;
});
