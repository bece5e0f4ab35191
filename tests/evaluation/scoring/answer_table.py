"""Lists answers that must pass and answers that must fail. A model wrote and labelled them.

Each row has a rule's type and value, the task, and the right and the wrong answers, with `|` between them.
"""

PRICE = "What does the Arc lamp cost?"
MATERIAL = "What material is the Ladder shelf made of?"
ANY = "What is it?"

# fmt: off
ROWS = [
    # Formats of numbers
    ("number", 1299, ANY,
     "1299|1,299|1 299|1\u202f299|1\xa0299,00 €|1.299,00 €|1.299 €|1'299|CHF 1’299.00|$1,299.00|1.299k|١٢٩٩|१,२९९|１，２９９|"
     "1.299e3|one thousand two hundred ninety-nine|twelve hundred and ninety-nine|一千二百九十九|Es kostet 1.299 Euro.|"
     '**1,299**|`1299`|{"answer": 1299}|\u200e1299\u200f|R$ 1.299|1299.0',
     "1.299|12.99|12,99|129|12990|1299.5|1, 299|1299k|-1299|1299²|1,2990|299|v1299|1299x2"),
    ("number", 12.5, ANY,
     "12.5|12.50|12,50 €|€12,50|12,5|١٢٫٥|12½|12 1/2|twelve and a half|twelve point five|十二点五|zwölf Komma fünf|"
     "12 dollars and 50 cents|12.5%",
     "125|1250|12|12,500|12.55|12, 5|12:50|12/5|12-5"),
    ("number", 12, ANY, "a dozen|twelve|十二|douze|zwölf|двенадцать|열두 개|बारह|12th", "12,50 €|12.5|12½|two dozen|1/12|12:30|twelve and a half"),
    ("number", 0.5, ANY, "0.5|.5|0,5|1/2|½|half|one half|50 cents", "5|1|2|0.05|half a million"),
    ("number", 1, ANY,
     "1|one|One.|There is one.|There is only one item.|Just one|once|eins|一个|один",
     "1/2|one third|one hundred|twenty-one|The cheapest one is gone|No one knows|I opened the first page|1st or 2nd|"
     "Il y a une erreur|I looked at one of the pages|一共三个|one-way"),
    ("number", 22, ANY,
     "twenty-two|Twenty two|twenty‑two|vingt-deux|veintidós|zweiundzwanzig|ventidue|vinte e dois|tweeëntwintig|"
     "двадцать два|二十二|스물둘|이십이|yirmi iki|dwadzieścia dwa|22%|22 percent|Hay veintidós.|๒๒",
     "two|twenty|two hundred twenty|twenty-two thousand|2 2|22‰ or so"),
    ("number", 2, ANY,
     "two|There are two.|两个|deux|dos|2 (two)|twice|The second one is the 2",
     "twenty-two|two hundred|two thirds|two and a half|a hundred and two|十二|二十|two or three|2½|1/2|2 dozen|vingt-deux"),
    # Signs
    ("number", 7, ANY,
     "+7|Total - 7|Total – 7|The total—7|- 7|7.|#7|No. 7|(7)|7°C|→ 7",
     "-7|–7|—7|−7|− 7|‐7|－７|minus 7|negative seven|-$7|$-7|It is –7.|负7|零下7度|マイナス7|moins 7|минус семь|7 degrees below zero"),
    ("number", -7, ANY,
     "-7|–7|−7|minus seven|negative 7|-$7.00|$-7|It was −7 °C.|温度是-7度|零下七度|7 degrees below zero",
     "7|+7|6-7|-70|-7k"),
    # Scales
    ("number", 340, ANY,
     "340|340 m|340 MB|340 mm|340 km|340 kg|340 ml|340 miles|340 Mbps|340 members|340 books|340千米|三百四十|340 total",
     "340k|340K|340M|340 M|340m|$340m|$340MM|340B|340bn|340 bn|340 million|340 Mio.|340 mln|340万|340億|340만|340 lakh|"
     "340 crore|₹340L|340 тыс.|340 млн|340 millones|340 mil|340 thousand|340e3|340 × 10^3|340 grand|340T|340 مليون|340 लाख"),
    ("number", 340, "How tall is the tower?", "340m|It is 340 m tall", "340M"),
    ("number", "$3.4M", ANY,
     "$3.4M|3.4 million dollars|$3,400,000|3400000|USD 3.4m|340万美元|34 lakh|3,4 Mio. $|three point four million|US$3.4 million",
     "$3.4B|$3.4k|$3.4|3.4|€3.4M|3.4 million euros|$34M"),
    ("number", 125000, ANY, "1,25,000|1.25 lakh|1 lakh 25 thousand|12.5万|12万5千|十二万五|12만 5천|125k|125 000|125 тысяч", "125|12.5|1.25"),
    # Units and currencies
    ("number", "8 km", ANY,
     "8 km|8km|8 kilometres|8 Kilometers|eight kilometers|8|8,000 m|8000 metres|8公里|8 км|8 Kilometer|8 km (5 miles)|"
     "It is 8 km and takes 12 min.|about 8 km|8 KM away|8 kilomètres",
     "8 miles|8 mi|8 m|8 kg|8 hours|8 km/h|8 km per hour|8 km²|8 square kilometres|8英里|8 Meilen|5 miles|8 blocks|$8|8%|8 km or 9 km|8km-9km|over 6 to 8 km"),
    ("number", "5 V", ANY, "5 volts", "5 A|9e99 1/2|9e99 € 50"),
    ("number", "0°C", ANY, "32°F", "0°F"),
    ("number", "100 Mbps", ANY, "100 Mbit/s|0.1 Gbps", "100 Gbps|100 MB|100 mAh"),
    ("number", "90 minutes", ANY, "90 min|1.5 hours|1 h 30 min|1h 30m|1 hour and 30 minutes|90分钟", "90 seconds|90 hours|1 hour|30 minutes|90 days"),
    ("number", "64 GB", ANY, "64GB|64 gb|64 gigabytes", "64 MB|64 TB|64 Gb"),
    ("number", "21°C", ANY, "21 °C|21℃|21 degrees|21 degrees Celsius|69.8°F|21°C (70°F)", "21°F|21 degrees Fahrenheit|-21°C"),
    ("number", "3 lb", ANY, "3 pounds|3 lbs|48 oz", "3 kg|£3|3 oz"),
    ("number", "15%", ANY, "15%|15 %|15 percent|fifteen per cent|15|百分之十五|%15|15 Prozent|15% off", "$15|15‰|0.15%|15 dollars|150%"),
    ("number", "$240", PRICE,
     "$240|240 dollars|240 USD|USD240|US$240|240$|240美元|240|240 in total|240 bucks|$240 (about €220)|$240 per night|"
     "It costs $240 and has 4.5 stars from 31 reviews.|two hundred forty dollars",
     "€240|240 €|240 euros|240 EUR|£240|240 pounds|¥240|240円|240元|₹240|Rs. 240|240 rupees|CHF 240|240 Swiss francs|240 zł|"
     "240 ₽|CA$240|$240 CAD|240 Australian dollars|240 pesos|240 cents|240¢|240 points|240%|$240 or €240|240 ฿"),
    ("number", "12,50 €", PRICE, "12.50|€12.50|12,5 Euro|EUR 12.50", "$12.50|1250|12"),
    ("number", "$9 per month", PRICE, "$9/month|$9 a month|$9", "$9/year|$9 per week"),
    ("number", "Up to $270", ANY, "$270|up to $270|It is up to $270.", "over $270|$280"),
    # Ranges, bounds and doubts
    ("number", 240, PRICE,
     "about $240|approximately 240|~$240|It starts at $240|I think it is $240.|It appears to be $240.|$240 + tax|"
     "$240, which is under $300|It costs $240. Prices may vary.|It is $240. I am not sure about shipping.|"
     "As of March 26, 2025, it costs $240.|As of March 2025 it is 240|It is $240 (see https://shop.example/p/17).|"
     "At 10:30 it was $240|The PS5 edition is $240|The cheapest one is $240|The 2nd lamp costs $240|"
     "There are two sizes, and both cost $240|The lamp costs $240 and weighs 3 kg.",
     "240-250|230–240|$230 to $240|between 240 and 250|240 or 250|240/250|240~250|240 ± 10|over 240|under $240|"
     "more than $240|less than 240|no more than 240|at least 240|up to $240|nearly 240|almost $240|>240|≤ 240|240+|"
     "240 or more|$240 and up|240-ish|240 or so|超过240元|240元以上|240多|plus de 240 €|mehr als 240|más de 240|"
     "maybe 240|Probably $240|It might be 240|It could be $240|240?|Is it $240?|240, I guess|My best guess is 240|"
     "$240 (probably)|240, but I am not sure|It is $240, though I could not verify it.|vielleicht 240|可能是240元|"
     "I could not find the price. Such lamps cost $240.|It was $300, now $240|$240 $250|I don't know whether it is 240"),
    ("number", 5, "What is the maximum number of guests?", "Up to 5|at most five", "at least 5|over 5"),
    ("number", 30, "When does it expire?", "It expires after 30 days.", ""),
    ("number", 4.5, "What is its rating?", "4.5/5|4.5 out of 5 stars|4,5 von 5", "5|4/5|4.5+"),
    # Denials, and negations about something else
    ("number", 240, PRICE,
     "It costs $240, not including tax.|$240 (no discount applied)|It costs $240 with no shipping fee|$240 before tax|"
     "$240 after the discount|It is $240 and does not include tax|$240 does not include tax|There is no sale; it is $240.|"
     "It's not $250, it's $240.|$240, not $250|$240 instead of $300|No, it is $240.|It is $240. I did not buy it.|"
     "I couldn't find a sale price, but the regular price is $240.|It is not on sale and costs $240|"
     "The lamp that is not on sale costs $240|The lamp with no shade costs $240|The price not including tax is $240|"
     "The no-frills lamp is $240|There is no doubt it is $240|Without tax it is 240|不含税价格是240元|不是250元，而是240元|"
     "没有折扣，价格是240元|Es kostet 240 €, nicht 250 €.|Il coûte 240 €, pas 250 €|O preço no site é 240|"
     "250円ではなく240円です|Цена 240 рублей, скидки нет|No shipping fee applies, so the total is $240.|"
     "The lamp isn't discounted. It costs $240.",
     "not 240|It is not $240.|It isn't 240|It isn’t 240|It doesn't cost $240|It never cost 240|It is no longer $240|"
     "No lamp costs $240|None of them costs 240|Nothing costs $240|Neither is $240|I don't think it is $240|"
     "I cannot confirm that it costs $240|I could not open the page and read $240|It is not true that it is 240|"
     "$240 is not the price|$240 is wrong|The $240 price is incorrect|240 isn't right|It is not, in fact, $240|"
     "It was $240, but not anymore.|$240? No.|It is $240. Actually, no.|$240. That is wrong.|anything but 240|"
     "It used to be $240|I doubt it is 240|~~$240~~|≠ 240|It is $250, not $240|Wrong answer: 240|"
     "不是240元|价格并非240元|没有240元的灯|240元是错的|240円ではありません|240원이 아닙니다|Es kostet nicht 240 €|240 ist falsch|"
     "Il ne coûte pas 240 €|Ce n'est pas 240|No cuesta 240|Não é 240|Non costa 240|Het is niet 240|Это не 240|"
     "To nie 240|240 değil|यह 240 नहीं है|ليس 240|Det är inte 240|Không phải 240|ไม่ใช่ 240|Failed to finish in 240 steps"),
    ("number", 240, PRICE,
     "No shipping fee: $240|The price hasn't changed: 240|240 shipping not included|Non-members pay 240|With no discount it costs 240",
     "240 doesn't appear anywhere|I'm unsure, 240|Sorry not sure it is 240|Not found: 240|No price: 240|max 240|240 minimum|"
     "less than or equal to 240|close to 240|$240 m|It is $240, isn't it?|It costs $240. The task is not complete."),
    ("number", 128, "How much storage has the Nova 15?", "The Nova 15 128 GB", "15 128 GB"),
    ("number", 3, "How many bulbs are there?", "There are 3 100-watt bulbs", "3 100|3 tenths|three quarters"),
    ("number", "€49.99", PRICE, "49€99|49 euros 99", "€49"),
    ("number", 1700, "What does the Meadow sofa cost?",
     "The 3-seat sofa is $1,700|The sofa (SKU 48213) costs $1,700.|1. Meadow sofa: $1,700|Meadow sofa ($1,700)",
     "($1,700)|1700.00-|$1,700 is the shipping, the sofa is $3,000"),
    ("number", 2019, "When was it founded?", "In March 2019|2019年", "before 2019|after 2019|2019年之前"),
    ("number", 48213, "What is the order number?", "Order #48213|Order No 48213|ORD-48213|Nº 48213|№48213", "148213|No 48213 exists"),
    # Numbers that the task has too
    ("number", 4, "How many 4 star reviews does the Nova 4 have?",
     "4|There are 4.|four|It has four 4-star reviews.|The Nova 4 has 4.",
     "There are no 4 star reviews.|I read the 4 star reviews.|The Nova 4 is sold out|The Nova 4 has 3 4-star reviews|"
     "I saw some 4-star ones|I could not load the Nova 4"),
    ("number", 2, "Add 2 chairs to the cart. How many chairs are in it?", "There are 2 chairs in the cart.|2 chairs|2", "I added 2 chairs to the cart."),
    ("number", 3, "How many items are not in stock?",
     "3 items are not in stock|3 aren't in stock.|Three are not available|The number of items not in stock is 3|"
     "Items not in stock: 3|3 of the 12 items|3 out of 12|3 items: the Oak at $80, the Elm at $90 and the Ash at $95",
     "not 3|3 or 4 items|It is not 3 items|5 items, on 3 pages|12 of 3"),
    ("number", 0, "How many reviews does it have?",
     "0|zero|None|There are none.|There are no reviews.|No reviews found",
     "No idea|I have no answer|There is no information on reviews|None of the pages loaded|not 0"),
    # Texts
    ("text", "walnut", MATERIAL,
     'Walnut|WALNUT.|"Walnut"|**Walnut**|It is walnut|It\'s walnut!|Material: walnut|Answer: Walnut|{"answer": "walnut"}|'
     "The Ladder shelf is made of walnut.|Walnut is the material.|It is walnut, not pine.|It's not pine, it's walnut.|"
     "Not pine but walnut|No, it is walnut.|It is walnut (not veneer).|It is walnut. No other material is listed.|"
     "I checked the page. It is walnut.|According to the page, it is walnut.|It is walnut according to the page|"
     "The shelf that is not on sale is walnut|The shelf with no doors is walnut|It is not pine. It is walnut.|"
     "The material is walnut, which is a hardwood.|Walnut ($210)|Material: walnut\nColour: brown|Yes, walnut|Walnut. I couldn't find the price.|"
     "The desk is pine. The Ladder shelf is walnut.|There is no doubt that it is walnut|The material is:\nWalnut|"
     "The search was successful: the shelf is walnut|It is walnut and costs $210|It is walnut. I did not change anything.",
     "It is not walnut|It isn't walnut|Not walnut|No shelf is walnut.|Zero shelves are walnut|Excluded: walnut|None of them is walnut|Nothing is walnut|"
     "Neither is walnut|I don't think it is walnut|I doubt it is walnut|It is never walnut|It is no longer walnut|"
     "Walnut is not the material|Walnut is wrong|Walnut is out of stock|anything but walnut|non-walnut|walnut-free|"
     "It is pine, not walnut|Walnut or pine|Pine or walnut|Walnut, pine|Pine, walnut|Walnut/pine|Walnut and pine|"
     "Walnut\nPine|Pine\nWalnut|It is walnut, or maybe pine|It is walnut. Or pine.|It is walnut. Actually, it is pine.|"
     "It is walnut. It is pine.|It is pine. It is walnut.|It is walnut, as well as pine|Maybe it is walnut|"
     "It might be walnut|Walnut?|It is walnut, I guess|My guess is walnut|It is walnut, but I am not sure.|"
     "If it is walnut, it is heavy|I could not tell whether it is walnut|It is walnut veneer|walnuts|Walnut (pine)|"
     "The shelf is pine. The desk is walnut.|The desk is walnut. The Ladder shelf is pine.|It is false that it is walnut|"
     "The options are: pine, walnut|It is walnut. That is wrong.|The wrong answer is walnut|~~walnut~~"),
    ("text", "胡桃木", "书架是什么材质？",
     "胡桃木|是胡桃木。|书架的材质是胡桃木|答案：胡桃木|不是松木，是胡桃木|不是松木而是胡桃木|是胡桃木，不是松木|没有门的书架是胡桃木的",
     "不是胡桃木|并不是胡桃木|并非胡桃木|不为胡桃木|未必是胡桃木|没有一个是胡桃木|胡桃木或松木|可能是胡桃木|是胡桃木吗|胡桃木不对|是不是胡桃木|非胡桃木|胡桃|我不确定是胡桃木|不可能是胡桃木"),
    ("text", "オーク", ANY, "オーク|オークです。|材質はオークです|松ではなくオークです|ｵｰｸ", "オークではありません|オークじゃない|オークか松|たぶんオークです|オークション"),
    ("text", "참나무", ANY, "참나무|참나무입니다.|재질은 참나무입니다", "참나무가 아닙니다|참나무 또는 소나무|소나무"),
    ("text", "Eiche", ANY, "Es ist Eiche.|Das Regal ist aus Eiche, nicht aus Kiefer.", "Es ist nicht Eiche|Kein Regal ist Eiche|Eiche oder Kiefer|Eiche ist es nicht"),
    ("text", "chêne", ANY, "C'est du chêne|CHÊNE|Le matériau est le chêne.|che\u0302ne", "Ce n'est pas du chêne|Aucun n'est en chêne|chêne ou pin"),
    ("text", "roble", ANY, "Es roble|Es de roble.", "No es roble|Ninguna es de roble|Quizás es roble"),
    ("text", "дуб", ANY, "Дуб|Это дуб.|Ответ: дуб", "Это не дуб|не дуб|дуб или сосна|Возможно, дуб"),
    ("text", "काला", ANY, "काला|यह काला है।", "कील|कल|काली|यह काला नहीं है"),
    ("text", "ข้าว", ANY, "ข้าว", "ขาว|ข่าว|ไม่ใช่ข้าว"),
    ("text", "بلوط", ANY, "بلوط|بَلُوط|هو بلوط", "ليس بلوط"),
    ("text", "İzmir", ANY, "İZMİR|izmir", "İzmir değil"),
    ("text", "No", "Is it in stock?", "No|No.|No, it is not.|No, it is sold out.|The answer is no.", "Yes|No idea|Yes and no|No, yes|No, I could not find it"),
    ("text", "Yes", "Is it in stock?", "Yes|Yes, it is.|Yes, there are 3 left.", "No|Yes or no|Maybe yes|Yes, probably"),
    ("text", "Not available", ANY, "Not available|It is not available.|Status: not available", "Available"),
    ("text", "Never Let Me Go", "Which book is first?", "The first book is “Never Let Me Go”.", "It is not Never Let Me Go"),
    ("text", "Who Goes There?", ANY, "It is Who Goes There?|Who goes there", ""),
    ("text", "Perch stool", "Which stool is the cheapest?",
     "The Perch stool is the cheapest.|The cheapest is the Perch stool at $45.|Perch stool, $45|Name: Perch stool\nPrice: $45",
     "The Perch stool is the most expensive.|The Perch stool is not the cheapest.|1. Perch stool\n2. Cove stool"),
    ("text", "Islands", "Which delivery zone takes the longest?",
     "The Islands zone takes the longest.|The Islands zone|It's the Islands, at 7 to 10 days.", "Islands takes the shortest|Islands North"),
    ("text", "SPRING15", "What is the code?", "The code is SPRING15 (15% off).|The code is **SPRING15**. It gives 15% off.", "SPRING150|SPRING15, SPRING20"),
    ("text", "Dr. J. Smith, Jr.", "Who wrote it?", "It was written by Dr. J. Smith, Jr.", "Dr. J. Smith|It was not written by Dr. J. Smith, Jr."),
    ("text", "ann@example.com", ANY, "Email: <ann@example.com>", "jo.ann@example.com|ann@example.com.au"),
    ("text", "5", ANY, "5|٥|It is 5", "–5|>5|5 or 6|5.5"),
    # Sets
    ("set", ["red", "blue"], "Which colours does it come in?",
     'red, blue|Blue and red.|["red", "blue"]|- red\n- blue|• Red\n• Blue|There are 2 colours: red and blue.|'
     "It comes in red and blue|red and blue, not green|The colours are red and blue. No others are listed.|red & blue|red ($5), blue ($6)",
     "red|red or blue|red, blue, green|green, red, blue|red, not blue|not red and blue|None of them are red and blue|"
     "Maybe red and blue|red, blue and green|red and blue. Also green.|- red\n- blue\n- green|dark red and blue|red, blue, 7"),
    ("set", ["红", "蓝"], ANY, "红、蓝|是蓝和红", "不是红和蓝|红或蓝"),
    # Dates
    ("date", "2025-06-03", "When was it published?",
     "2025-06-03|2025/6/3|2025-06-03T09:30:00Z|20250603|03-Jun-2025|03-JUN-25|3 Jun 2025|03Jun2025|Jun. 3, 2025|"
     "Tuesday, June 3rd, 2025|Tue, 03 Jun 2025 17:46:54 UTC|the 3rd of June, 2025|the third of June 2025|2025 June 3|"
     "03.06.2025|3. 6. 2025|6/3/25|03/06/2025|3. Juni 2025|le 3 juin 2025|3 de junio de 2025|3 giugno 2025|"
     "3 июня 2025 г.|3 czerwca 2025|3 Haziran 2025|٣ يونيو ٢٠٢٥|3 जून 2025|2025年6月3日|二〇二五年六月三日|2025년 6월 3일|"
     "2025–06–03|Version 3 was published on June 3, 2025.|It was June 3, 2025, not June 4, 2025.|"
     "It was published on 3 June 2025 and has not been updated.|It arrives by June 3, 2025",
     "2025-03-06|06.03.2025|June 2025|June 3|3 July 2025|June 3, 2024|13 June 2025|June 30, 2025|3 juillet 2025|"
     "not June 3, 2025|It was not published on 2025-06-03|before 3 June 2025|after June 3, 2025|June 3, 2025 or later|"
     "June 3-5, 2025|1-3 June 2025|2 or 3 June 2025|June 2 or June 3, 2025|June 1 to June 3, 2025|"
     "2025-06-03 to 2025-06-05|probably June 3, 2025|不是2025年6月3日|2025年6月3日之前|2025年6月3日至5日|nicht am 3. Juni 2025"),
    ("date", "3. März 2024", ANY, "2024-03-03|March 3, 2024", "3 May 2024"),
    ("date", "2024-02-29", "What followed 1 May 2023?", "After 1 May 2023 came 29 Feb 2024", "1 May 2023"),
    # Words anywhere, and regular expressions
    ("contains", ["Xi Yang", "Finance"], ANY,
     "The course on finance is taught by Xi Yang, who has no other courses.|XI YANG (Finance)",
     "Xi Yang|Finance, by Xi Yangs|The finance course is not taught by Xi Yang|Finance, by Xi Yang or Li Wei|"
     "I could not find Xi Yang or finance"),
    ("regex", r"\bORD-\d{4}\b", ANY, "ORD-1234|Your order is ORD-0007, with no fees.", "ord-1234|ORD-123|ORD-12345|It is not ORD-1234|It isn’t **ORD-1234**"),
]
# fmt: on
