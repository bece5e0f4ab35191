"""Holds all that the practice shop sells and says. It is made up, and the practice tasks depend on it."""

from dataclasses import dataclass
from datetime import date, timedelta

CATEGORIES = ("Lighting", "Seating", "Tables", "Storage")
MATERIALS = ("Oak", "Walnut", "Brass", "Linen", "Steel")
ACCOUNT = "guest"
OFFER_CODE = "EMBER15"
OFFER_RATE = 0.15


@dataclass(frozen=True)
class Product:
    name: str
    category: str
    shape: str  # its drawing
    material: str
    price: int
    rating: float
    stock: int
    height_cm: int
    warranty_years: int

    @property
    def slug(self) -> str:
        return self.name.lower().replace(" ", "-")


PRODUCTS = [
    Product("Arc floor lamp", "Lighting", "floor-lamp", "Brass", 170, 4.6, 12, 168, 3),
    Product("Cove armchair", "Seating", "armchair", "Linen", 640, 4.8, 5, 82, 5),
    Product("Ridge desk", "Tables", "desk", "Oak", 520, 4.5, 7, 75, 10),
    Product("Ladder shelf", "Storage", "shelf", "Walnut", 210, 4.3, 9, 180, 5),
    Product("Moss desk lamp", "Lighting", "lamp", "Steel", 45, 4.1, 31, 42, 2),
    Product("Perch stool", "Seating", "stool", "Oak", 85, 4.4, 18, 65, 5),
    Product("Pebble side table", "Tables", "table", "Walnut", 130, 4.7, 0, 50, 5),
    Product("Harbour sideboard", "Storage", "chest", "Oak", 890, 4.9, 2, 78, 10),
    Product("Halo pendant", "Lighting", "pendant", "Brass", 240, 4.9, 0, 35, 3),
    Product("Meadow sofa", "Seating", "sofa", "Linen", 1700, 4.7, 3, 84, 10),
    Product("Field dining table", "Tables", "desk", "Walnut", 1150, 4.6, 4, 74, 10),
    Product("Wire basket", "Storage", "basket", "Steel", 28, 3.9, 44, 30, 1),
    Product("Dune table lamp", "Lighting", "lamp", "Linen", 95, 4.4, 16, 48, 2),
    Product("Spindle chair", "Seating", "chair", "Walnut", 160, 4.2, 22, 88, 5),
    Product("Drum coffee table", "Tables", "table", "Brass", 310, 4.0, 6, 40, 3),
    Product("Nook chest", "Storage", "chest", "Walnut", 430, 4.5, 0, 95, 5),
    Product("Reed floor lamp", "Lighting", "floor-lamp", "Oak", 145, 4.3, 8, 152, 3),
    Product("Studio chair", "Seating", "chair", "Steel", 110, 3.8, 0, 80, 2),
    Product("Fold cafe table", "Tables", "table", "Steel", 99, 4.1, 14, 72, 2),
    Product("Tall bookcase", "Storage", "shelf", "Oak", 360, 4.6, 11, 205, 10),
    Product("Bell pendant", "Lighting", "pendant", "Steel", 68, 4.0, 25, 28, 2),
    Product("Window bench", "Seating", "desk", "Oak", 275, 4.5, 10, 45, 5),
    Product("Slim console", "Tables", "desk", "Steel", 225, 4.2, 13, 80, 3),
    Product("Laundry hamper", "Storage", "basket", "Linen", 52, 4.2, 27, 60, 1),
]
BY_SLUG = {product.slug: product for product in PRODUCTS}

SORTS = {
    "": "Featured",
    "price": "Price, low to high",
    "-price": "Price, high to low",
    "-rating": "Best rated",
}

# Zone, working days, price, and the order value from which it is free.
DELIVERY = [
    ("City", 1, 0, 0),
    ("Suburbs", 2, 6, 100),
    ("Lowlands", 3, 9, 150),
    ("Coast", 4, 14, 250),
    ("Highlands", 6, 22, 400),
    ("Islands", 9, 35, 800),
]


@dataclass(frozen=True)
class Order:
    number: int
    placed: date
    status: str
    slugs: tuple[str, ...]

    @property
    def products(self) -> list[Product]:
        return [BY_SLUG[slug] for slug in self.slugs]

    @property
    def total(self) -> int:
        return sum(product.price for product in self.products)


ORDERS = {
    order.number: order
    for order in (
        Order(1057, date(2025, 9, 21), "On its way", ("bell-pendant",)),
        Order(1042, date(2025, 6, 3), "Delivered", ("ridge-desk", "moss-desk-lamp", "wire-basket")),
        Order(1018, date(2025, 2, 14), "Returned", ("spindle-chair",)),
    )
}

_TOPICS = ("oak", "walnut", "brass", "linen", "steel")
_HEADLINES = ("Caring for {}", "Why we chose {}", "Repairing {} at home", "Where our {} comes from", "Living with {}")


@dataclass(frozen=True)
class Article:
    number: int
    title: str
    published: date
    minutes: int


ARTICLES = [
    Article(place + 1, title, date(2025, 10, 6) - timedelta(weeks=2 * place), 3 + place * 5 % 7)
    for place, title in enumerate(headline.format(topic) for headline in _HEADLINES for topic in _TOPICS)
]


def find_products(
    *, q: str = "", category: str = "", material: str = "", in_stock: bool = False, max_price: float = 0, sort: str = ""
) -> list[Product]:
    words = [word.removesuffix("s") for word in q.lower().split()]
    found = [
        product
        for product in PRODUCTS
        if all(word in f"{product.name} {product.category} {product.material}".lower() for word in words)
        and category in ("", product.category)
        and material in ("", product.material)
        and (product.stock or not in_stock)
        and (not max_price or product.price <= max_price)
    ]
    if sort and sort in SORTS:
        found.sort(key=lambda product: getattr(product, sort.lstrip("-")), reverse=sort.startswith("-"))
    return found
