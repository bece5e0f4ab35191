"""Serves the practice shop's pages. A visitor's cart and sign-in are in a cookie, so the server keeps nothing."""

import secrets
from typing import Any

from flask import Blueprint, Flask, Response, abort, redirect, render_template, request, session

from evaluation.practice.shop import fetch_pages
from evaluation.practice.shop import products as stock

_ARTICLES_A_PAGE = 8
_CHECKOUT_FIELDS = ("name", "address", "zone")

pages = Blueprint("shop", __name__)


def create_app() -> Flask:
    app = Flask(__name__)
    app.secret_key = secrets.token_bytes()
    # Cookies ignore ports, and the board is on the same host.
    app.config.update(SESSION_COOKIE_NAME="practice", SESSION_COOKIE_SAMESITE="Lax", MAX_CONTENT_LENGTH=2**16)
    app.config["SEND_FILE_MAX_AGE_DEFAULT"] = 3600
    app.jinja_env.globals.update(stock=stock)
    app.jinja_env.filters.update(usd="${:,.2f}".format, day=lambda day: f"{day.day} {day:%B %Y}")
    app.register_blueprint(pages)
    app.register_blueprint(fetch_pages.pages)
    return app


@pages.app_errorhandler(404)
def _not_found(_error: Exception) -> Any:
    return _notice("There is no such page", "It may have moved. Try the search."), 404


def _notice(title: str, text: str) -> str:
    return render_template("notice.html", title=title, text=text)


@pages.get("/")
def home() -> str:
    return render_template("home.html")


@pages.get("/<any(shop, delivery, 'size-guide', offers, downloads, journal):name>")
def plain_page(name: str) -> str:
    return render_template(f"{name}.html")


@pages.get("/api/products")
def search() -> Any:
    texts: dict[str, Any] = {name: request.args.get(name, "") for name in ("q", "category", "material", "sort")}
    found = stock.find_products(
        **texts, in_stock=bool(request.args.get("in_stock")), max_price=request.args.get("max_price", 0.0, float)
    )
    listed = ("slug", "name", "shape", "material", "price", "rating", "stock")
    return {"count": len(found), "products": [{key: getattr(product, key) for key in listed} for product in found]}


@pages.get("/products/<slug>")
def product(slug: str) -> str:
    return render_template("product.html", product=stock.BY_SLUG.get(slug) or abort(404))


@pages.post("/api/cart")
def add_to_cart() -> Any:
    given = request.get_json(silent=True)
    slug, quantity = (str(given.get("product")), given.get("quantity")) if isinstance(given, dict) else ("", 0)
    if slug not in stock.BY_SLUG or not isinstance(quantity, int) or not 0 < quantity <= stock.BY_SLUG[slug].stock:
        return {"message": "We do not have that many."}, 409
    cart = session["cart"] = {**session.get("cart", {}), slug: session.get("cart", {}).get(slug, 0) + quantity}
    return {"message": f"Added {quantity} to your cart.", "count": sum(cart.values())}


def _price_cart() -> dict[str, Any]:
    lines = [(stock.BY_SLUG[slug], quantity) for slug, quantity in session.get("cart", {}).items()]
    subtotal = sum(product.price * quantity for product, quantity in lines)
    discount = subtotal * stock.OFFER_RATE if session.get("offer") else 0
    return {"lines": lines, "discount": discount, "total": subtotal - discount}


@pages.route("/cart", methods=["GET", "POST"])
def cart() -> Any:
    if "remove" in request.form:
        session["cart"] = {slug: n for slug, n in session.get("cart", {}).items() if slug != request.form["remove"]}
    elif "code" in request.form:
        session["offer"] = request.form["code"].strip().upper() == stock.OFFER_CODE
        if not session["offer"]:
            return render_template("cart.html", error="We do not know that code.", **_price_cart()), 422
    return redirect("/cart", 303) if request.method == "POST" else render_template("cart.html", **_price_cart())


@pages.route("/checkout", methods=["GET", "POST"])
def checkout() -> Any:
    if not session.get("cart"):
        return redirect("/cart", 303)
    if request.method == "GET":
        return render_template("checkout.html", **_price_cart())
    fees = {zone: (price, free_from) for zone, _, price, free_from in stock.DELIVERY}
    if not all(request.form.get(name, "").strip() for name in _CHECKOUT_FIELDS) or request.form["zone"] not in fees:
        return render_template("checkout.html", error="Fill in every field.", **_price_cart()), 422
    total = _price_cart()["total"]
    (fee, free_from) = fees[request.form["zone"]]
    session.update(cart={}, offer=False, paid=total + (0 if total >= free_from else fee))
    return redirect("/checkout/done", 303)


@pages.get("/checkout/done")
def order_placed() -> Any:
    if "paid" not in session:
        return redirect("/cart")
    return _notice(
        "Order placed", f"It comes to ${session['paid']:,.2f} with delivery. Nothing will be charged or sent."
    )


@pages.route("/login", methods=["GET", "POST"])
def login() -> Any:
    if request.method == "GET":
        return render_template("login.html")
    if request.form.get("username", "").strip().lower() != stock.ACCOUNT or not request.form.get("password"):
        return render_template("login.html", error="That name and password do not match."), 401
    session["signed_in"] = True
    return redirect("/account", 303)


@pages.before_request
def _guard_account() -> Any:
    return redirect("/login") if request.path.startswith("/account") and not session.get("signed_in") else None


@pages.get("/account")
def account() -> str:
    return render_template("account.html")


@pages.get("/account/orders/<int:number>")
def order(number: int) -> str:
    return render_template("order.html", order=stock.ORDERS.get(number) or abort(404))


@pages.get("/account/orders/<int:number>/invoice.csv")
def invoice(number: int) -> Response:
    return _download(f"invoice-{number}.csv", (stock.ORDERS.get(number) or abort(404)).products)


@pages.get("/downloads/<name>.csv")
def price_list(name: str) -> Response:
    listed = [product for product in stock.PRODUCTS if name in ("prices", product.category.lower())]
    return _download(f"{name}.csv", listed or abort(404))


def _download(name: str, products: list[stock.Product]) -> Response:
    rows = "".join(f"{product.name},{product.price}\n" for product in products)
    return Response(f"product,usd\n{rows}", 200, {"Content-Disposition": f"attachment; filename={name}"}, "text/csv")


@pages.route("/contact", methods=["GET", "POST"])
def contact() -> Any:
    if request.method == "GET":
        return render_template("contact.html")
    if "@" not in request.form.get("email", "") or not request.form.get("message", "").strip():
        return render_template("contact.html", error="Give an email address and a message."), 422
    return _notice("Message sent", "We reply within 2 working days.")


@pages.get("/api/journal")
def articles() -> Any:
    start = max(0, request.args.get("page", 1, int) - 1) * _ARTICLES_A_PAGE
    listed = [{"number": a.number, "title": a.title} for a in stock.ARTICLES[start : start + _ARTICLES_A_PAGE]]
    return {"articles": listed, "more": start + _ARTICLES_A_PAGE < len(stock.ARTICLES)}


@pages.get("/journal/<int(min=1, max=25):number>")
def article(number: int) -> str:
    return render_template("article.html", article=stock.ARTICLES[number - 1])


@pages.route("/trade", methods=["GET", "POST"])
def trade() -> Any:
    if request.form.get("human"):
        session["human"] = True
        return redirect("/trade", 303)
    if not session.get("human"):
        return render_template("challenge.html"), 403
    return _notice("Trade prices", "Studios and fitters save 22% on orders of 6 pieces or more.")
