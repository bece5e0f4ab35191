// The practice shop's behaviour: filters and the lazy list by request, the cart, a popup and dialogs.

const find = (name) => document.querySelector(`[data-${name}]`);
const usd = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });

function makeCard(product) {
  const card = find("card").content.firstElementChild.cloneNode(true);
  card.href = `/products/${product.slug}`;
  card.ariaLabel = product.name;
  card.querySelector("svg").classList.add(product.material.toLowerCase());
  card.querySelector("use").setAttribute("href", `/static/shapes.svg#${product.shape}`);
  card.querySelector("b").textContent = product.name;
  card.querySelector("span span").textContent = usd.format(product.price);
  card.querySelector("small").textContent = `${product.material} · ★ ${product.rating}${product.stock ? "" : " · Sold out"}`;
  return card;
}

function attachFilters(form) {
  let latest, timer;
  function update() {
    clearTimeout(timer);
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
    latest?.abort();
    latest = new XMLHttpRequest();
    latest.open("GET", `/api/products?${query}`);
    latest.responseType = "json";
    latest.onload = ({ target: { response } }) => {
      const term = query.has("q") ? ` for “${query.get("q")}”` : "";
      find("found").textContent = `${response.count} piece${response.count === 1 ? "" : "s"}${term}`;
      find("products").replaceChildren(...response.products.map(makeCard));
    };
    latest.send();
  }
  for (const [name, value] of new URLSearchParams(location.search)) {
    const field = form.elements[name];
    if (field?.type === "checkbox") field.checked = Boolean(value);
    else if (field) field.value = value;
  }
  form.addEventListener("input", ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(update, target.name === "max_price" ? 250 : 0);
  });
  form.addEventListener("submit", (event) => (event.preventDefault(), update()));
  update();
}

function attachCart(form) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const body = JSON.stringify({ product: form.dataset.add, quantity: Number(form.quantity.value) });
    const reply = await (await fetch("/api/cart", { method: "POST", headers: { "Content-Type": "application/json" }, body })).json();
    find("said").textContent = reply.message;
    if (reply.count) find("count").textContent = reply.count;
  });
}

function attachLazyList(list) {
  let page = 0;
  const end = find("more");
  const observer = new IntersectionObserver(async ([entry]) => {
    if (!entry.isIntersecting) return;
    observer.unobserve(end);
    const { articles, more } = await (await fetch(`/api/journal?page=${++page}`)).json();
    list.append(...articles.map(({ number, title }) => Object.assign(document.createElement("a"), { href: `/journal/${number}`, textContent: title })));
    if (more) observer.observe(end);
    else end.textContent = "That is every article.";
  }, { rootMargin: "100px" });
  observer.observe(end);
}

if (find("filters")) attachFilters(find("filters"));
if (find("add")) attachCart(find("add"));
if (find("articles")) attachLazyList(find("articles"));
if (find("load")) fetch(find("load").dataset.load).then(async (reply) => (find("load").innerHTML = await reply.text()));
find("reveal")?.addEventListener("click", () => document.querySelector("dialog").showModal());
find("popup")?.addEventListener("click", (event) => (event.preventDefault(), open(event.target.href)));
for (const form of document.querySelectorAll("[data-confirm]")) {
  form.addEventListener("submit", (event) => confirm(form.dataset.confirm) || event.preventDefault());
}
