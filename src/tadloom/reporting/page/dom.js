// Making elements. Users' text only ever enters the page as text.

const byId = (id) => document.getElementById(id);

function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// An element that tells `about` itself when it is pointed at or focused.
function explained(item, about) {
  if (about) item.dataset.about = about;
  return item;
}

// Fill a list with pairs of a value and its label.
function offer(select, options, chosen = "") {
  select.replaceChildren(...options.map(([value, label]) => element("option", label, { value })));
  select.value = chosen;
}

// Fill a description list with pairs of a term and its meaning.
function define(list, pairs) {
  list.replaceChildren(...pairs.flatMap(([term, meaning]) => [element("dt", term), element("dd", meaning)]));
}

// Something that the address holds has changed.
const announce = () => document.dispatchEvent(new Event("statechange"));
