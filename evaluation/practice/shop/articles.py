"""Holds the practice shop's longer texts. They are made up, and the fetch tasks' references are taken from them."""

CARE = {
    "Oak": (
        "Oak darkens from straw to honey in its first two years. Wipe it along the grain with a cloth that is barely "
        "damp, and feed it with hard wax oil every spring. Iron and water leave black rings, so keep tins and wet "
        "keys off it."
    ),
    "Brass": (
        "Our brass is not lacquered, so it takes the print of every hand. Leave it to turn brown, or bring the shine "
        "back with half a lemon dipped in salt. Rinse it well afterwards, and dry it before the water can spot."
    ),
    "Linen": (
        "Loose covers go in the machine at 30 degrees, inside out and with their zips closed. Put them back on while "
        "they are still a little damp, and they will pull themselves smooth overnight. Never tumble them."
    ),
}
CARE_IN_CHINESE = {
    "橡木": (
        "橡木在头两年会从浅黄色慢慢变成蜜色。请用微湿的软布顺着木纹擦拭，每年春天涂一层木蜡油。铁器"
        "遇水会在桌面留下黑色的印子，请不要把湿钥匙放在上面。"
    ),
    "亚麻": (
        "可拆洗的布套请翻面并拉好拉链，用三十度的温水机洗。趁布套还有一点潮的时候套回去，过一夜就会"
        "自然变得平整。请不要使用烘干机。"
    ),
}
WORKSHOP = (
    "The workshop stands at the end of a lane, in a shed that once dried hops. Boards rest in its loft for a year for "
    "every inch of their thickness, and nothing is cut until a meter shows that they hold less than a tenth of water."
)
LOOKBOOK = "Low light, long tables and one good lamp. This winter we dressed three rooms in walnut and undyed linen."
PRESS = "Larch & Linen opens a repair counter in March. Any piece of ours can be brought back, however old it is."
REVIEWS = (
    ("2025-09-14", "The desk came fully built, and the drawer runs like a tray on ice."),
    ("2025-08-02", "Heavier than it looks. It took two of us to get it up the stairs."),
    ("2025-06-21", "A knot on the left edge that I have grown fond of."),
    ("2025-04-30", "Delivery was a week late, but someone rang to say so."),
)
SWATCHES = ("oak", "walnut", "brass")
