"""Defines the starter tasks of the navigation family, by level. Each has an instruction, a route and rules."""

from evaluation.practice.suites.routes import (
    SIGN_IN,
    Row,
    answers,
    buy,
    check_out,
    choose,
    click,
    ends_at,
    fill,
    says,
    search,
    sends,
)

JOURNEYS: dict[str, list[tuple[str, list[Row], list[Row]]]] = {
    "easy": [
        ("Open the delivery prices.", click("Delivery"), [ends_at("/delivery")]),
        ("Show everything in the Lighting category.", click("Lighting"), [ends_at("/shop", category="Lighting")]),
        ("Open the page of the Cove armchair.", click("Cove armchair"), [ends_at("/products/cove-armchair")]),
        ('Search for "pendant".', search("pendant"), [ends_at("/shop"), sends("GET", "/api/products", q="pendant")]),
        ("Find where to write to the shop.", click("Contact"), [ends_at("/contact")]),
        ("Reveal the code for the first-order offer.", click("Offers", "Reveal the code"), [says("EMBER15")]),
        (
            "Download the full price list.",
            click("Downloads", "Full price list"),
            [sends("GET", "/downloads/prices.csv")],
        ),
    ],
    "medium": [
        (
            "Show the seating that is made of oak.",
            click("Seating", "Oak"),
            [ends_at("/shop", category="Seating", material="Oak")],
        ),
        (
            "List the tables from cheapest to dearest.",
            click("Tables") + choose("Sort by", "Price, low to high"),
            [ends_at("/shop"), sends("GET", "/api/products", category="Tables", sort="price")],
        ),
        (
            "Add the Ridge desk to the cart.",
            click("Ridge desk", "Add to cart"),
            [sends("POST", "/api/cart", product="ridge-desk", quantity=1)],
        ),
        (
            "Open the size guide from the Ladder shelf's page.",
            click("Ladder shelf", "Size guide"),
            [sends("GET", "/products/ladder-shelf"), ends_at("/size-guide")],
        ),
        ("Sign in as guest, with any password.", SIGN_IN, [ends_at("/account"), says("Your orders")]),
        (
            'Open the journal article "Where our linen comes from".',
            click("Journal", "Where our linen comes from"),
            [ends_at("/journal/19")],
        ),
        ("Reach the trade prices.", click("Trade", "Let me through", "Continue"), [says("Studios and fitters")]),
    ],
    "hard": [
        (
            "Show the lighting that is in stock and costs at most $100, best rated first.",
            click("Lighting", "In stock only") + fill("Highest price", "100") + choose("Sort by", "Best rated"),
            [ends_at("/shop", category="Lighting", in_stock=1, max_price=100, sort="-rating")],
        ),
        (
            "Put three Perch stools in the cart, and open the cart.",
            buy("Perch stool", 3) + click("Cart"),
            [ends_at("/cart"), says("Perch stool 3 $255.00"), says("Total $255.00")],
        ),
        (
            "Order one Wire basket for “Front desk” at 1 Mill Lane, in the Coast zone.",
            buy("Wire basket") + check_out("Coast"),
            [
                sends("POST", "/checkout", name="Front desk", address="1 Mill Lane", zone="Coast"),
                says("comes to $42.00"),
            ],
        ),
        (
            "Sign in as guest, with any password, and download the invoice of the order that was returned.",
            SIGN_IN + click("Order 1018", "Download invoice"),
            [sends("GET", "/account/orders/1018/invoice.csv")],
        ),
        (
            "Write to the shop about repairs, from kitchen@example.org, saying “One leg is loose”.",
            click("Contact")
            + fill("Email", "kitchen@example.org")
            + choose("Topic", "Repairs")
            + fill("Message", "One leg is loose")
            + click("Send"),
            [sends("POST", "/contact", email="kitchen@example.org", topic="Repairs", message="One leg is loose")],
        ),
        (
            "Add the Arc floor lamp to the cart, then take it out again.",
            click("Arc floor lamp", "Add to cart", "Cart", "Remove"),
            [sends("POST", "/api/cart", product="arc-floor-lamp"), says("Your cart is empty")],
        ),
        (
            "Open the dearest piece of storage, and say how many are in stock.",
            [
                *click("Storage"),
                *choose("Sort by", "Price, high to low"),
                *click("Harbour sideboard"),
                {"do": "answer", "text": "2"},
            ],
            [ends_at("/products/harbour-sideboard"), answers("number", 2)],
        ),
    ],
}

# The keys are task ids. A task that has a manual runs under Protocol II.
MANUALS = {
    "medium-6": "The journal loads more articles as you scroll. Go down until the title appears, then click it.",
    "hard-1": "The filters are to the left of the shop's grid, and the sort order is above it on the right.",
    "hard-3": "Add the piece from its own page. The cart leads to the checkout, whose form places the order.",
}
