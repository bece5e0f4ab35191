"""Each row is a rule, a response that meets it and one that does not."""

import json

import pytest

from evaluation.families.fetch.acceptance.normalise import normalise
from evaluation.families.fetch.acceptance.response import Answer
from evaluation.families.fetch.acceptance.upstream import describe_assessment
from evaluation.kinds.fetch import Delivered
from tests.support.fetching import BICYCLES, FERRY, PNG, body, contract, facts, judge, sha256

HARBOUR = "渡轮在夏季每二十分钟从北码头开出一班，自行车可以免费上船。"
SHELL = "var a = 1;\n" * 10 + "window.x = " + "f();" * 400
CUT = "\n[Content truncated: showing 4 of 9 lines]"
TREE = {"tag": "tr", "children": [{"tag": "td", "text": "f(a,b)"}, {"tag": "td", "text": "北京"}]}


def pattern(text, **rest):
    return {"required_patterns": [{"id": "p", "pattern": text, **rest}]}


def entries(*records):
    listed = [
        {"id": f"entry-{n}-{name}", "alternatives": [value]}
        for n, record in enumerate(records, 1)
        for name, value in record.items()
    ]
    return {"required_facts": listed}


def resource(contract=None, **wanted):
    scope = (
        {"resource_output_contract": {"candidate_scope": "image_answer_fields", "unexpected": contract}}
        if contract
        else {}
    )
    return {"task_kind": "resource", "expected_resources": [{"id": "r", **(wanted or {"urls": ["/a.png"]})}], **scope}


def tree(*cells):
    return json.dumps({"tag": "tr", "children": [{"tag": tag, "text": text} for tag, text in cells]})


RULES = {
    "marker": ({"expected_any": ["Tide table", "Ferry"]}, "the ＴＩＤＥ\ntable", "the tide"),
    "marker in Chinese": ({"expected_any": ["潮汐表"]}, "今日 潮汐\n表", "今日潮汐"),
    "length": ({"min_content_chars": 6}, "**ab**", "<p>abcde</p>\n"),
    "length in Chinese": ({"min_content_chars": 3}, "潮汐表", "潮汐"),
    "fact": (facts("Alder", "Birch"), "alderbirch", "Alder"),
    "fact in Chinese": (facts("网页正文", "51元"), "网页 正文：51 元", "网页正文：151元"),
    "fact before a number": (facts("51"), "51. Then", "-51 +51 1.51 151"),
    "fact after a number": (facts("51"), "x51x", "510 51.5"),
    "fact with a currency": (facts("$5"), "for $ 5", "- $5 and 3$5"),
    "fact threshold": (facts("a1", "b1", "c1", fact_coverage_threshold=0.6667), "a1 b1", "a1"),
    "entry": (entries({"name": "Red mug", "price": "$4"}), "**Red mug** | Price: $4", "Red mug, blue mug $4"),
    "entry in either order": (
        entries({"title": "Pad", "price": "$4", "description": "Thin", "reviews": "2 reviews"}),
        "$4 Pad Thin 2 reviews",
        "Thin Pad $4 2 reviews",
    ),
    "entry with shipping first": (
        entries({"name": "Mug", "price": "$4", "shipping": "Free shipping"}),
        "Free shipping Mug $4",
        "Mug Free shipping $4",
    ),
    "entries may not overlap": (entries({"family": "Felidae"}, {"family": "Felidae"}), "Felidae Felidae", "Felidae"),
    "entry inside a longer name": (
        entries({"name": "mug", "price": "$4"}, {"name": "Red mug", "price": "$9"}),
        "mug $4 Red mug $9",
        "Red mug $4 Red mug $9",
    ),
    "entry in Chinese": (
        entries({"quote": "学而时习之", "author": "孔子", "tags": "学习"}),
        "学而时习之\nby 孔子\nTags: 学习",
        "学而时习之 孟子 孔子 学习",
    ),
    "forbidden": ({"forbidden_any": ["captcha"]}, "reCAPTCHA captcha_id", "A CAPTCHA."),
    "forbidden in Chinese": ({"forbidden_any": ["验证中心"]}, "验证码", "a验证 中心b"),
    "pattern": (pattern(r"sku-\d", minimum=2), "SKU-1 sku-2", "SKU-1 SKU-1"),
    "pattern by its group": (pattern(r"(\d)[a-z]", minimum=2), "1a 2a", "1a 1b"),
    "pattern in Chinese": (pattern(r"第\w章", minimum=2), "第一章 第二章", "第一章"),
    "pattern in visible text": (pattern("id=7"), "<p>id=7</p>", "<p id=7>x</p>"),
    "pattern in the output": (pattern("id=7", match_scope="output"), "<p id=7>x</p>", "<p>x</p>"),
    "pattern in fenced code": (
        pattern(r"ifA:b\(\)", match_scope="code_compact"),
        "```\n10 if A:\n11   b()\n```",
        "if A: b()\n```\nif a: b()\n```",
    ),
    "pattern in one pre": (pattern("ab", match_scope="code_compact"), "<pre>a\n b</pre>", "<pre>a</pre><pre>b</pre>"),
    "corruption": ({}, "\ufffd" * 19, "\ufffd" * 20 + "x" * 980),
    "corruption as a share": ({}, "\ufffd" * 20 + "x" * 981, "\ufffd" * 30),
    "script shell": ({}, "An article.\n" * 40 + SHELL, SHELL),
    "truncation": (
        {},
        "It said [Content truncated: showing 4 of 9 lines]",
        "x\n(content truncated. fetch a more specific url or section for the full text.)",
    ),
    "truncation forgiven": (body(FERRY), FERRY + CUT, FERRY[:-4] + CUT),
    "body": (body(FERRY), FERRY[:-9], FERRY[:40]),
    "body floor": (body(FERRY, BICYCLES), FERRY + BICYCLES[:44], FERRY + BICYCLES[:30]),
    "body passes": (body(FERRY, BICYCLES), FERRY[:60] + BICYCLES[:44], FERRY[:48] + BICYCLES[:44]),
    "body, each occurrence once": (body(FERRY, FERRY), FERRY + FERRY[:50], FERRY + FERRY[:20]),
    "body in Chinese": (body(HARBOUR), HARBOUR.replace("，", " ").replace("从", "\n从"), HARBOUR[:15]),
    "body by one column": (
        body("Port Depth Ash Elm Oak Yew Fir Box"),
        "| Port | Depth |\n|---|---|\n"
        + "".join(f"| {n} | 1m |\n" for n in ("Ash", "Elm", "Oak", "Yew", "Fir", "Box")),
        "Port Depth Ash 1m Elm 1m Oak 1m Yew 1m Fir 1m Box 1m",
    ),
    "body version 1": (
        body("north pier 北 码 头", version=1, unit="region_token_recall"),
        "头码北 pier",
        "north pier 北",
    ),
    "body version 2": (
        body("北码头开出", "北码头开出", version=2, unit="region_compact_trigram_recall"),
        "北码头开出",
        "北码头开",
    ),
    "anchor": (contract("body_text", 0, "Terms"), "[About](/a)[Terms](/t)", "midterms ![Terms](/t.png)"),
    "anchor in camel case": (contract("body_text", 0, "YouTube"), "moreYouTubeKids", "moreyoutubekids"),
    "anchor in a chain": (contract("body_text", 0, "About", "Terms"), "termsaboutterms", "aboutxterms"),
    "anchor in Chinese": (contract("page_identity", 0, "关于我们", "Matrix"), "关于 我们Matrix精选", "关于Matrix"),
    "diagnostic anchor": (
        contract("body_text", 0, "Terms", stable_text_role="diagnostic") | body(FERRY),
        FERRY,
        "Terms",
    ),
    "page pattern": (contract("body_text", 0, page_patterns=[r"^\d+ POINTS$"]), "x\n**12** points", "x 12 points"),
    "excluded element": (
        contract("body_text", 0, "Terms", text_exclusions={"html_selectors": [".ad"]}),
        "<div><p>Terms</p></div>",
        "<div><p class='x ad'>Terms</p></div>",
    ),
    "excluded passage": (
        contract("body_text", 0, "条款", text_exclusions={"text_patterns": ["^广告.*$"]}),
        "条款",
        "广告：条款",
    ),
    "target content": (
        contract("body_text", 0, "Terms", content_scope="target_content"),
        "<main>Terms</main>",
        "<nav>Terms</nav><footer>Terms</footer>",
    ),
    "contract's length": (contract("body_text", 0, "Terms") | {"min_content_chars": 7}, "Terms ok", "Terms"),
    "contract's guards": (
        contract("page_identity", 0, "Terms") | {"min_content_chars": 9999},
        f"Terms\n{SHELL}",
        f"Terms{CUT}",
    ),
    "contract's script shell": (contract("body_text", 0, "Terms"), "Terms", f"Terms\n{SHELL}"),
    "contract with a pattern": (
        contract("body_text", 0, "Terms") | pattern("[0-9]") | facts("absent"),
        "Terms 1",
        "Terms",
    ),
    "resource, bare": (resource(), "See https://EXAMPLE.test/%61.png#top now", "See https://example.test/a.png."),
    "resource in an attribute": (
        resource(urls=["/a?x=1&y=2"]),
        "<a href='/a?x=1&amp;y=2'>",
        "<a href='/a?y=2&amp;x=1'>",
    ),
    "resource's port and slash": (resource(urls=["/a/"]), "[a](/a/)", "[a](/a) [b](https://example.test:443/a/)"),
    "resource's alias": (resource(urls=["/a"], aliases=["/图.png"]), r"[![x](/%E5%9B%BE\.png)](/b)", "图.png"),
    "resource's pattern": (resource(url_patterns=[r"/video/BV\w{3}$"]), "[v](/video/BV123)", "[v](/video/BV12)"),
    "resource as a file name": (resource(urls=["/b.zip"]), "<b.zip> 12M", "b.zip 12M"),
    "resource in a frame": (
        resource(),
        "<div><iframe srcdoc='&lt;img src=&quot;/a.png&quot;&gt;'></iframe></div>",
        "<div><iframe hidden srcdoc='&lt;img src=&quot;/a.png&quot;&gt;'></iframe></div>",
    ),
    "resource in JSON": (resource(), json.dumps({"html": '<img src="/a.png">'}), json.dumps({"other": "/a.png"})),
    "resource on the network": (
        resource(),
        json.dumps({"network": [{"url": "/a.png"}]}),
        json.dumps({"network": [{"note": "/a.png"}]}),
    ),
    "resource is not the page": (
        resource(url_patterns=["/page"]),
        "[x](/page2)",
        "[x](/page) https://example.test/page",
    ),
    "image fields": (
        resource("allow"),
        '<div><img srcset="/b.png 1x, /a.png 2x"></div>',
        '<div><a href="/a.png">x</a></div>',
    ),
    "image alone on a line": (
        resource("allow", urls=["/pic"]),
        "https://example.test/pic\n",
        "See https://example.test/pic",
    ),
    "other images": (resource("reject"), "![a](/a.png) [b](/b.html)", "![a](/a.png) https://example.test/b.svg"),
    "tree": (
        {"ordered_tree_reference": TREE, "ordered_tree_min_similarity": 1, "expected_any": ["absent"]},
        tree(("td", "f[a;b]"), ("td", "北京")),
        tree(("td", "北京"), ("td", "f(a,b)")),
    ),
    "tree that is not JSON": (
        {"ordered_tree_reference": TREE, "ordered_tree_min_similarity": 0},
        '{"tag": "x"}',
        "A table",
    ),
}


@pytest.mark.parametrize(("rules", "good", "bad"), RULES.values(), ids=RULES)
def test_rule(rules, good, bad):
    assert (judge(rules, good).passed, judge(rules, bad).passed) == (True, False)


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        ("Ａ\u200bB\u00adß", "abss"),
        ("[a [b]] (/x(y)) ![c](d)", "a [b] c"),
        ("[a](x)[b](y) [1](x)[.5](y)", "a b 1.5"),
        ("pre[fix](x)ed see[two words](x)now get[/a](x)", "prefixed see two words now get /a"),
        ("</a/b>", "/a/b"),
        (r"a\-b `c` **d** *e* _f_ g_h_i 2*3*4 *5*", "a-b c d e f g_h_i 2*3*4 *5*"),
        ("| a | b\\|c |\n| --- | --- |\n| d | e |\nf | g"[:-5] + "\nf | g", "a b|c d e f | g"),
        ("| a |\n| - |", "| a | | - |"),
        ("“a” ‘b’ c–d—e−f", "\"a\" 'b' c-d-e-f"),
        ("中 文 a 字 かな カナ 한 글", "中文a字かな カナ 한 글"),
        ("x\n  name: 'v'\ny: 'w' z", 'x "name": "v" y: \'w\' z'),
        ("a , b ! 3 . 5 $ 7 9x$5 a > b", "a, b! 3 . 5 $7 9 x $5 a>b"),
    ],
)
def test_normal_form(written, normal):
    assert normalise(written) == normal


@pytest.mark.parametrize(
    ("raw", "visible"),
    [
        (
            "<!DOCTYPE html><html><head><title>t</title></head><body><!--c--><template>x</template><p>a <b>b</b>c<br>d</p>",
            "a bc\nd",
        ),
        (
            "<div><p hidden>a</p><p style='opacity: 0'>b</p><p style='opacity:0.5'>c</p><i style='x:1;visibility:collapse'>d</i><i aria-hidden=true>e</i><img alt=f></div>",
            "c\ne",
        ),
        ("<table><tr><th>a</th> <td> b\n c</td></tr><tr><td>d</td></tr></table>", "a\tb c\nd"),
        ("<pre>a  b\n  c</pre>", "a  b\n  c"),
        ("<html><head><title>t</title><body><p>kept", "kept"),
        (
            "a &amp; b\n\n`<p>&amp;` <https://x.test> \\<div> List<T> ?a&copy=1",
            "a & b\n\n`<p>&amp;` <https://x.test> \\<div> List<T> ?a&copy=1",
        ),
        ("a <span hidden>b</span>c\nd\n```\n<p hidden>e</p>\n```", "a c\nd\n```\n<p hidden>e</p>\n```"),
        ("a\r\nb\r\n", "a\nb"),
        ("<div>" * 3000 + "deep", "deep"),
        ("<p>a <![x b", "a <![x b"),
    ],
    ids=lambda text: text[:20],
)
def test_visible_text(raw, visible):
    assert Answer(raw).visible == visible


def test_title_counts_for_facts_forbidden_text_and_guards_only():
    assert judge(facts("Tides"), "x", title="Tides").passed
    assert not judge({"expected_any": ["Tides"]}, "x", title="Tides").passed
    assert not judge({"forbidden_any": ["Denied"]}, "x", title="Denied").passed
    assert not judge({}, "x", title=CUT.strip()).passed


@pytest.mark.parametrize(
    "rules",
    [
        {"content_score_applicable": False},
        {"task_kind": "structure"},
        {"task_kind": "resource"},
        {"rule_review": {"status": "unresolved"}},
        contract("body_text", 0, "ferry") | body(FERRY) | {"content_score_applicable": False},
    ],
)
def test_tasks_that_no_text_passes(rules):
    assert (judge({}, FERRY).passed, judge(rules, FERRY).passed) == (True, False)


def test_a_failed_request_fails_and_a_status_does_not():
    assert (judge({}, "x", status_code=404).passed, judge({}, "x", ok=False).passed) == (True, False)


@pytest.mark.parametrize(
    ("text", "blocked"), [("## **Just a moment...**", True), ("验证中心", True), ("Just a moment of calm", False)]
)
def test_block_pages_are_noted_and_decide_nothing(text, blocked):
    result = describe_assessment(judge({}, text))
    assert (result["passed"], result["metrics"]["blocked_page"]) == (True, blocked)


@pytest.mark.parametrize(
    ("metadata", "anywhere", "as_image"),
    [
        ({"images": ["/a.png"]}, True, True),
        ({"media": {"page_images": [{"src": "/a.png"}]}}, True, True),
        ({"extras": {"related_links": ["/a.png"]}}, True, False),
        ({"links": {"internal": [{"href": "/a.png"}]}}, True, False),
        ({"links": [{"text": "/a.png"}], "other": {"url": "/a.png"}}, False, False),
    ],
)
def test_resources_in_metadata(metadata, anywhere, as_image):
    assert [judge(rules, "", metadata=metadata).passed for rules in (resource(), resource("allow"))] == [
        anywhere,
        as_image,
    ]


def test_resources_resolve_against_the_final_address():
    rules = resource(urls=["https://cdn.test/a.png"])
    assert [judge(rules, "![](a.png)", final_url=url).passed for url in ("https://cdn.test/x", "")] == [True, False]


@pytest.mark.parametrize(
    ("wanted", "contents", "passed"),
    [
        ({}, [PNG], True),
        ({}, [b"\x1a\x45\xdf\xa3" + bytes(28)], True),
        ({"mime": "video/mp4; codecs=avc1"}, [b"%PDF" * 9, b"\0\0\0 ftyp" + bytes(24)], True),
        ({"file_sha256": sha256(PNG)}, [PNG + b"x", PNG], True),
        ({}, [PNG[:31]], False),
        ({}, [b"\xff\xd8\xff" + bytes(40)], False),
        ({}, [], False),
        ({"mime": "video/mp4"}, [PNG], False),
        ({"file_sha256": sha256(PNG)}, [PNG + b"x"], False),
    ],
)
def test_files_are_judged_by_their_bytes(wanted, contents, passed):
    files = [Delivered.of("a.png", content, "image/png") for content in contents]
    found = judge(
        {"task_kind": "file", "source_verification": wanted},
        "",
        files=files,
        metadata={"file_evaluation": {"pass": True}},
    )
    assert (found.passed, found.measured) == (passed, True)


@pytest.mark.parametrize(
    ("cells", "similarity"),
    [
        ([("td", "f(a,b)")], 2 / 3),
        ([("td", "f(a,b)"), ("th", "北京")], 2 / 3),
        ([("td", "f(a,b)"), ("td", "南京")], 5 / 6),
        ([("td", "f(a,b)"), ("td", "")], 1 / 3),
    ],
)
def test_tree_similarity(cells, similarity):
    assert judge({"ordered_tree_reference": TREE}, tree(*cells)).similarity == pytest.approx(similarity)


def test_word_overlap_is_over_multisets():
    metrics = describe_assessment(judge({"ground_truth_main_content": "a a b 北京"}, "a 北 c"))["metrics"]
    assert [metrics[f"word_{name}"] for name in ("precision", "recall", "f1")] == pytest.approx([2 / 3, 2 / 5, 1 / 2])
