// The page is built from elements and text nodes only. No string is ever parsed as HTML.

/**
 * @param {Child} children
 * @returns {(Node | string)[]}
 */
function nodes(children) {
  if (Array.isArray(children)) return children.flatMap(nodes);
  return children instanceof Node ? [children] : children ? [String(children)] : [];
}

/**
 * Replaces an element's children.
 * @template {Element} T
 * @param {T} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  const all = document.createDocumentFragment();
  for (const node of nodes(children)) all.append(node);
  element.replaceChildren(all);
  return element;
}

/**
 * Makes an element.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, unknown>} properties or its classes
 * @param {...Child} children
 */
export function el(tag, properties, ...children) {
  const element = fill(document.createElement(tag), children);
  return Object.assign(element, typeof properties === "string" ? properties && { className: properties } : properties);
}

/**
 * Finds an element of index.html.
 * @param {string} id
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
