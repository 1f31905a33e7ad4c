const SPELLED = /(<U\+[0-9A-F]{4,6}>)/;
const SVG = 'http://www.w3.org/2000/svg';
const ICONS = {
  gate: 'M4 21V11a8 8 0 0 1 16 0v10M8.5 13.5l2.5 2.5 4.5-5',
  check: 'M5 12.5l4.5 4.5L19 7.5',
  theme: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 3v18M12 9l5-4M12 14l8-6M12 19l9-7',
  pulse: 'M2 12h5l3-8 4 16 3-8h5',
};

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `el('p.muted', { title }, 'text', child)`. Strings only ever become text nodes; `false` and `undefined` are left out. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node[name] = value;
    else if (value !== undefined && value !== false) node.setAttribute(name, value === true ? '' : value);
  }
  for (const child of present(rest)) node.append(child);
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...present(children));
}

/** As `fill`, for a live view: the keyboard's place, marked by `data-key`, survives. */
export function refill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(node, children);
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** A server's text. The registry has spelled out its hidden characters; here they are made to stand out. */
export function serverText(text) {
  return text
    .split(SPELLED)
    .map((part, index) => (index % 2 ? el('span.spelled', { title: 'A hidden character' }, part) : part));
}

export function icon(name) {
  const svg = document.createElementNS(SVG, 'svg');
  svg.setAttribute('viewBox', '0 0 24 24');
  svg.setAttribute('aria-hidden', 'true');
  svg.appendChild(document.createElementNS(SVG, 'path')).setAttribute('d', ICONS[name]);
  return svg;
}
