"""Defines the starter tasks of the operator family, by level.

Each has a question, the route to its answer, the answer's type and the answer.
"""

from evaluation.practice.suites.routes import SIGN_IN, Row, buy, check_out, choose, click, fill, search

QUESTIONS: dict[str, list[tuple[str, list[Row], str, str | list[str]]]] = {
    "easy": [
        ("What is the price of the Arc floor lamp?", click("Arc floor lamp"), "number", "170"),
        ("How many days are there to change your mind?", [], "number", "60"),
        ("What does delivery to the City zone cost?", click("Delivery"), "number", "0"),
        ("What material is the Ladder shelf made of?", click("Ladder shelf"), "text", "Walnut"),
        ("How long is the warranty of the Ridge desk, in years?", click("Ridge desk"), "number", "10"),
        ('Search for "lamp". How many pieces are found?', search("lamp"), "number", "4"),
        ("Which delivery zone takes the longest?", click("Delivery"), "text", "Islands"),
    ],
    "medium": [
        ("What does the Meadow sofa cost?", search("sofa"), "number", "1700"),
        ("What is the code of the first-order offer?", click("Offers", "Reveal the code"), "text", "EMBER15"),
        (
            "Which piece of seating is the cheapest?",
            click("Seating") + choose("Sort by", "Price, low to high"),
            "text",
            "Perch stool",
        ),
        (
            "Name every piece that is made of brass.",
            click("Shop", "Brass"),
            "set",
            ["Arc floor lamp", "Halo pendant", "Drum coffee table"],
        ),
        (
            "By the size guide, how wide must a doorway be for a sofa, in centimetres?",
            click("Cove armchair", "Size guide"),
            "number",
            "86",
        ),
        (
            'When was the journal article "Why we chose brass" published?',
            click("Journal", "Why we chose brass"),
            "date",
            "30 June 2025",
        ),
        (
            "How many tables are in stock and cost at most $300?",
            click("Tables", "In stock only") + fill("Highest price", "300"),
            "number",
            "2",
        ),
    ],
    "hard": [
        (
            "Sign in as guest, with any password. On what date was the returned order placed?",
            SIGN_IN,
            "date",
            "14 February 2025",
        ),
        (
            "Sign in as guest, with any password. Which pieces were in order 1042?",
            SIGN_IN + click("Order 1042"),
            "set",
            ["Ridge desk", "Moss desk lamp", "Wire basket"],
        ),
        (
            "What do two Spindle chairs cost with the first-order offer's code applied?",
            buy("Spindle chair", 2) + click("Cart") + fill("Offer code", "EMBER15\n"),
            "number",
            "272",
        ),
        (
            "Order one Bell pendant to the Highlands, for any name and address. What does it come to with delivery?",
            buy("Bell pendant") + check_out("Highlands"),
            "number",
            "90",
        ),
        ("What percentage do trade customers save?", click("Trade", "Let me through", "Continue"), "number", "22"),
        (
            "How many minutes does the oldest article in the journal take to read?",
            click("Journal", "Living with steel"),
            "number",
            "4",
        ),
        (
            "How tall is the best-rated piece of lighting that is in stock, in centimetres?",
            click("Lighting", "In stock only") + choose("Sort by", "Best rated") + click("Arc floor lamp"),
            "number",
            "168",
        ),
    ],
}
