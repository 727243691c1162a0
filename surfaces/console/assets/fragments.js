// Fetches HTML that the server has drawn, and puts it where it belongs. No markup is built from data here.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`The page has no ${selector}.`);
  return found;
}

/**
 * @param {string} html
 * @returns {Element[]}
 */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return [...template.content.children];
}

/**
 * @param {string} text
 * @returns {HTMLElement}
 */
export function complaint(text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
  notice.textContent = text;
  return notice;
}

/**
 * The server's answer, or the notice to show instead.
 * @param {string} url
 * @param {URLSearchParams} [body]
 * @returns {Promise<Response | Element>}
 */
export async function request(url, body) {
  try {
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers: { "x-fragment": "1" } });
    if (response.ok) return response;
    if (response.status === 401) return complaint("You have been signed out. Reload the page to sign in again.");
    // A proxy's own error page is not ours to show.
    const [notice] = parse(await response.text());
    return notice?.matches(".notice") ? notice : complaint(`The server answered ${response.status}. Try again.`);
  } catch {
    return complaint("Orrery cannot be reached. Check your connection, and try again.");
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [submitter]
 * @returns {URLSearchParams}
 */
export function fields(form, submitter) {
  return new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
}

/**
 * Replaces an element, and keeps the keyboard's place and the reasons that were being typed.
 * @param {Element} old
 * @param {Element[]} elements
 * @returns {void}
 */
export function replace(old, elements) {
  const hadFocus = old.contains(document.activeElement);
  const reasons = [...old.querySelectorAll("input[name=reason]")].filter((box) => box instanceof HTMLInputElement);
  const typed = reasons.map((box) => ({ card: box.closest("[data-region]")?.id, text: box.value }));
  for (const { id } of elements) if (id && id !== old.id) document.getElementById(id)?.remove();
  old.replaceWith(...elements);
  elements.forEach(awaken);
  for (const { card, text } of typed) {
    const box = document.getElementById(card ?? "")?.querySelector("input[name=reason]");
    if (box instanceof HTMLInputElement) box.value = text;
  }
  const next = elements.findLast((element) => element.matches("[tabindex]")) ?? elements[0];
  if (hadFocus && next instanceof HTMLElement) next.focus();
}

/**
 * Starts what an element and its descendants ask for: to be loaded once seen, or to be kept current.
 * @param {Element} root
 * @returns {void}
 */
export function awaken(root) {
  for (const element of [root, ...root.querySelectorAll("[data-load], [data-poll]")]) {
    if (!(element instanceof HTMLElement)) continue;
    if (element.dataset.load) onSight.observe(element);
    if (element.dataset.poll) void poll(element, element.dataset.poll);
  }
}

const onSight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    onSight.unobserve(target);
    void request(target.getAttribute("data-load") ?? "").then(async (answer) => {
      replace(target, answer instanceof Response ? parse(await answer.text()) : [answer]);
    });
  }
});

/**
 * @param {HTMLElement} element
 * @param {string} url
 * @returns {Promise<void>}
 */
async function poll(element, url) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, Number(element.dataset.every)));
    if (!element.isConnected) return;
    if (document.hidden) continue;
    const answer = await request(url);
    const [fresh] = answer instanceof Response ? parse(await answer.text().catch(() => "")) : [];
    // A press that is under way brings the next card itself.
    const hasNews = fresh && fresh.getAttribute("data-stamp") !== element.dataset.stamp;
    if (hasNews && element.isConnected && !element.querySelector("form[aria-busy]")) return replace(element, [fresh]);
  }
}

/**
 * Sends a form, and replaces its region with the answer.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 * @returns {Promise<void>}
 */
export async function swap(form, submitter) {
  const region = form.closest("[data-region]") ?? form;
  const [url, sent] = [form.getAttribute("action") ?? "", fields(form, submitter)];
  const answer = await (form.method === "post" ? request(url, sent) : request(`${url}?${sent}`));
  if (answer instanceof Response) return replace(region, parse(await answer.text()));
  region.querySelector(":scope > .notice.bad")?.remove();
  region.append(answer);
}
