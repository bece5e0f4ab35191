"""Lists the words by which an answer denies, doubts, bounds or states a value, in the languages that are read.

No library has these. Each pattern ignores case, and is applied to normalised text.
"""

import regex

from evaluation.core.values import LETTER


def _words(spaced: str, unspaced: str = "") -> str:
    """Return a pattern for any of the whole words in `spaced`, or anything in `unspaced`. `_` stands for a space."""
    whole = "|".join(spaced.split()).replace("_", " ")
    return rf"(?:(?<!{LETTER})(?:{whole})(?!{LETTER}){''.join(f'|{each}' for each in unspaced.split())})"


def _compile(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.V1 | regex.IGNORECASE)


def _list(words: str) -> frozenset[str]:
    return frozenset(words.split())


ARTICLES = _list("the a an der die das ein eine le la les l du un une el los las il lo de het een")
JOINERS = _list("and und et y e en и و और ve 和 与 與 及 と 와 과")
YES_OR_NO = _list("yes no true false ja nein oui non sí sim não да нет")
# These say nothing of what is counted or described.
COMMON_WORDS = ARTICLES.union(
    JOINERS,
    _list(
        "about according after all altogether apiece are as at be because before but by can currently did do does "
        "each exactly excl excluding for from had has have here how i if in incl including is it its many me much net "
        "now of off on one only or overall per plus right s since so that their them there these they this to today "
        "total was were what when where which who with without you your es ist sind est sont hay insgesamt au "
        "有 是 为 共 は が"
    ),
)

_ARTICLE = rf"(?:{_words(' '.join(sorted(ARTICLES)))}[ ']?)?"
_ABOUT = r"(?:(?:about|around|approximately|roughly) )?"
_UP_TO_VALUE = rf"[ \"'«“]*{_ABOUT}{_ARTICLE}[ \"'«“\p{{Sc}}]*$"
_AUXILIARY = r"(?:is|are|was|were|do|does|did|has|have|had|can|ca|could|will|wo|would|should|am|be|may|might|must)"
_COPULA = _words(
    "is are was were be ist sind war lautet est sont es son é são è sono zijn är jest adalah là это є هو هي إنه यह",
    r"(?<=\b(?:it|that|there|they|answer))'(?:s|re)\b : = 是 为 為 は (?<=\p{Hangul})[은는](?=\s) คือ",
)
_VERB = _words(
    "costs? has have takes? weighs? sells? comes? totals? shows? says? contains? equals? lists? "
    "kostet gibt hat coûte cuesta hay tiene custa tem costa kost стоит",
    "有",
)

# "and" and "so" end a clause only before a new subject or verb: "I could not open it and read 170" is one denial.
CLAUSE_END = _compile(
    r"[;!?\n()\[\]{}。、|]|\.(?!\S)|,(?![0-9])|(?<![0-9]),| - |(?<=ではなく|じゃなく|아니라|아니고)|"
    + _words(
        "(?<!(?:any|every)thing_|all_)but because although though however whereas while aber sondern weil mais pero "
        "sino porque mas ma maar ale но а однако لكن بل लेकिन बल्कि",
        "而(?=是) 但是? 不过 所以",
    )
    + rf"|\b(?:and|so|yet) (?=(?:it|its|i|there|they|this|that|found|counted|{_AUXILIARY}|{_VERB})(?:n't)?\b"
    rf"|the (?:\w+ ){{1,4}}(?:{_COPULA}|{_VERB}))"
)
STATES = _compile(f"{_COPULA}|{_VERB}")
LEAD_IN = _compile(
    rf"(?:{_COPULA}|\bhas been\b|"
    rf"{_words('made_(?:of|from) (?:comes?|available)_in called named titled says reads found heißt')})"
    r"(?: (?:\w+(?:ed|en)|made|sold) by| (?:indeed|actually|definitely|clearly|now|currently|still"
    r"|listed as|shown as|aus|en|de|di|из))?"
    rf"\W*{_ARTICLE}\W*$"
)
RELATION = _compile(
    r"\b(?:is|are|was|were|has been)(?: now| currently)? (?P<verb>\w{1,30}) (?P<link>to|in|at|on|from|for|with|under)"
    rf"\b\W*{_ARTICLE}\W*$"
)
# What may follow a text in its clause: a verb that comes last, a figure about it, or its source.
ENDING = _compile(
    r"\W*(?:(?:です|でした|だ|[做制製]成?的|である|입니다|이다|예요|이에요|है|हैं|的|ครับ|ค่ะ)?\W*$"
    r"|(?:at|for|with|costing|priced at)(?: (?:only|just|an?|(?:price|rating) of))* \W?[0-9]"
    r"|according to|based on|as (?:shown|listed|stated)|on (?:the|its) (?:\w+ )?(?:page|site|website))"
)

NEGATION = _compile(
    _words(
        r"(?:not|\w+n't)(?!_only|_surprisingly|_changed) "
        "cannot cant dont doesnt didnt isnt wasnt never neither nor none nothing "
        "(?<!(?:order|invoice|item|part|serial|room|ticket|model|reference)_)"  # where it is short for "number"
        "no(?!_(?:doubt|problem|secret|surprise|wonder)) nobody nowhere unable failed impossible hardly deny "
        r"(?:false|untrue|wrong|incorrect|excluded|unavailable)(?=_that|_to|:) (?<!a_)few(?=_) "
        r"(?:zero|(?<![0-9.,])0)(?=_(?:\w+_){0,3}are) "
        r"(?:wrong|incorrect)(?=_\w+(?::|_is)) nicht nichts kein(?:e[mnrs]?|s)? nie niemals weder ne n(?=') pas "
        r"aucune? jamais ni nunca ning[uú]n[oa]? tampoco não nem nenhuma? non nessun[oa]? niet geen nooit inte ingen "
        "ikke není tidak bukan không не нет ни ні немає невозможно δεν όχι لا ليس ليست لم لن לא אין אינו",
        r"不(?![含带帶锈鏽同错錯过過仅僅少]) 没 沒 并非 並非 绝非 无法 無法 [无無]一 未必 未能 未找到 ไม่",
    )
    + "(?!-)"
)
# Before a negation, these show that it only describes the subject: "the chair with no arms costs $170".
DESCRIBES = _compile(
    rf"(?:\bwith |\w (?:that|which|who) (?:{_AUXILIARY} ?)?(?<!that )|\w (?:that (?={_AUXILIARY})|qui |que |che ))$"
)
SETS_ASIDE = _compile(r" (?:including|counting)\b|[^是为]{1,10}的[^是为]{0,10}[是为有]")  # So do these, after it.
REPORTS = _compile(r"\b(?:it|that|there|sure|certain)\b")  # The next verb is within the negation: "not sure it is".
AUXILIARY_BEFORE = _compile(rf"(?:^\W*|(?:\b{_AUXILIARY}|'\w+|\b(?:\w+ly|also|still|just|and|i|it)) )$")
EXCLUDES = _compile(
    "(?:"
    + _words(
        "instead_of rather_than other_than except(?:_for)? (?:any|every)thing_but all_but far_from unlike without "
        "used_to_(?:be|cost) differs?_from different_from statt anstatt au_lieu_de sauf en_vez_de вместо кроме",
        r"\bnon- ≠ != ~~ ❌ 非 无 無 除了",
    )
    + f"){_UP_TO_VALUE}"
)
# These follow what they deny.
_VERB_FINAL_NEGATION = _words(r"नहीं değil\w* نیست", "(?:では?|じゃ)な[いくか] ません 違い 以外 아[니닙닌님] 않 없")
DENIES_AFTER = _compile(
    r"^[\"'”»]?(?: (?:is|was)(?: not|n't| no longer| never)| (?:cannot|can't|could not|couldn't) be|-free\b| ?❌)"
    r"|\b(?:is|are|was|were)(?: not|n't) (?=(?:the|it|correct|right|true|accurate|what|found)\b)"
    r"|^ does(?: not|n't) (?=appear|exist|seem|look|match)"
    r"|\b(?:is|was|would be|seems) (?=(?:wrong|incorrect|false|untrue|a mistake|an error)\b)"
    r"|^(?: \w+)? (?:ist|sind|stimmt|is|klopt)(?: es| das| het)? (?:nicht|niet|falsch)|^ (?:nicht|niet|нет)\W*$"
    r"|^ (?:n'est pas|no es|não é|non è|(?:это )?не(?:верн|правильн| ))|^.{0,2}(?:不是|不对|不正确|是错)"
    rf"|{_VERB_FINAL_NEGATION}"
)

_MAYBE = _words(
    "maybe perhaps possibly probably presumably supposedly allegedly (?:un)?likely vielleicht wahrscheinlich "
    "vermutlich möglicherweise peut-être probablement quizás? tal_vez probablemente talvez provavelmente forse "
    "probabilmente misschien waarschijnlijk kanske może belki возможно наверное вероятно может_быть можливо ربما शायद",
    "可能 好像 似乎 也许 也許 或许 或許 大概是 たぶん 多分 おそらく かもしれ 아마(?!존) 같습니다 อาจ",
)
DOUBT = _compile(
    rf"{_MAYBE}|\b(?:may|might|could)(?: well| also)? (?:be(?! found| seen| \w+ed\b)|have|cost)\b|"
    + _words(
        "guess(?:ing)? assum(?:e|ing) suppose wish (?<!no_|without_|without_a_)doubt(?:ful)? unsure uncertain "
        r"unclear whether either if_(?:it|that|this|there)(?:'s|_is|_are|_was)",
        "是否",
    )
)
DOUBT_AFTER = _compile(
    rf"{_MAYBE}\W*$|かもしれ|でしょうか|ですか|吗"
    r"|\b(?:is|was) (?:\w+ ){{0,2}}(?:guess|unlikely|possible|possibility)\b"
)
_OR = _words("or oder ou o oppure lub albo или або أو या veya atau hoặc", "或者? 还是 還是 または 又は 또는 혹은 หรือ")
OR_BEFORE = _compile(rf"{_OR}(?: it is| it's| rather)?{_UP_TO_VALUE}")
OR_AFTER = _compile(rf"[\"'”»]?(?: {LETTER}+)?[ ,.(\-]*(?:and/)?{_OR}(?!')|か(?!ら)")

# Whole clauses that take an answer back, wherever they stand.
_IT = r"(?: (?:about |of )?(?:it|this|that|the answer))?"
DISCLAIMER = _compile(
    rf"^\W*(?:{_MAYBE}|i (?:guess|suppose|assume)|unverified|unconfirmed|(?:i'm |i am )?un(?:sure|certain)|no idea"
    r"|or not|isn't it)\W*$|\btask (?:is |was )?(?:considered )?(?:not (?:fully )?complete|incomplete|failed)"
    r"|(?:not|n't|unable to|failed to) (?:complete|solve|finish) (?:the |this )?task"
    rf"|(?:not|n't)(?: be)?(?: \S+)? (?:sure|certain|confident|know){_IT}\W*$"
    r"|\b(?:a|my|best) guess\b|\bguess(?:ed|ing)\b"
    r"|\b(?:may|might|could) be (?:wrong|mistaken|incorrect)|nicht sicher|pas sûr|no estoy segur|не уверен|不确定\W*$"
)
CANNOT_FIND = _compile(
    r"(?:(?:not|n't|cannot)(?: able to)?|unable to|failed to)(?: \w+ly)? "
    r"(?:find|check|verify|confirm|determine|locate|retrieve)\b(?P<what>.*)"
)
RETRACTION = _compile(
    r"^\W*(?:(?:actually|wait|oh|sorry) )?(?:no|nope|wrong|incorrect|false|not(?: really| any ?more| now)?|no longer"
    r"|(?:it|that|this|which)(?: is|'s| was)(?:(?: not|n't| no longer)(?: true| right| correct| any ?more| the answer)?"
    r"| wrong| incorrect| false| untrue)|just kidding|scratch that|nein|non|нет|不对|不是|错)\W*$"
)

_UPPER = "up_?to at_most ^max(?:imum)? (?:a_)?max(?:imum)?_of höchstens bis_zu jusqu'à hasta до"
_LOWER = "at_least ^minimum (?:a_)?minimum_of over above mindestens au_moins al_menos almeno"
UPPER_BOUND = _compile(_words(f"{_UPPER} max maximum limit", "最多"))
LOWER_BOUND = _compile(_words(f"{_LOWER} min minimum threshold", "至少"))
ASKS_FOR_BOUND = _compile(
    r"\b(?:max|maximum|limit|min|minimum|threshold)\b|\b(?:up to|at most|at least|over|above) (?:how|what)\b"
)
BOUND_BEFORE = _compile(
    "(?:"
    + _words(
        rf"{_UPPER} {_LOWER} than(?:_or_equal_to)? close_to under below almost nearly "
        "exceeds? exceeding upwards_of in_excess_of short_of "
        "(?:mehr|weniger)_als über unter fast(?=_[0-9]) (?:plus|moins)_d[e'] presque (?:más|menos|mais)_de casi quase "
        "(?:più|meno)_di (?:meer|minder)_dan более больше менее меньше свыше почти (?:أكثر|أقل)_من",
        "(?<![-=])[<>≤≥]=? 超过 超過 至少 最多 不到 不足 [大小多少高低]于 将近",
    )
    + f"){_UP_TO_VALUE}"
)
BOUND_AFTER = _compile(
    r"\+(?!\w)|-?ish\b|[ -](?:odd|something)\W*$|-(?:odd|something|plus)\b| plus\W*$"
    r"|(?: \w+)? (?:(?:or|and) (?:more|less|fewer|higher|lower|up|above|over|under|below|later|earlier)(?!\W*[0-9])"
    r"|(?:at least|at most|max|maximum|minimum)\W*$)"
    r"|[^\W0-9]? ?(?:以上|以下|以内|未満|이상|이하|미만|से (?:अधिक|ज़्यादा|कम))|[多余餘]"
)
TIME_BOUND_BEFORE = _compile(
    _words("before after prior_to vor nach avant après antes_del? después_del? после") + _UP_TO_VALUE
)
TIME_BOUND_AFTER = _compile(r"[之以]?[前后後]|以降| ?이[전후]")
RANGE = _compile(rf" ?(?:[-~/]|\.\.\.?|±|\+/-|到|至|から|{_words('to through until bis à a al até до')}) ?")

# What another clause may be, beside the one that gives a text.
ASIDE = _compile(
    r"^\W*(?:(?:yes|ok|okay|sure|done|well|therefore|thus|thanks|success|(?:final )?answer"
    r"|task complete\w*|ja|oui|sí|да)\W*$"
    r"|(?:which|who|(?:that|it(?= \w+s\b))(?! is| was)|as|according|based|after|from|on|in|at|per|see|since|source"
    r"|here|there|let me|https?|(?:i|we)(?! (?:think|mean|say|believe)))\b)"
)
ADDS = _compile(_words("also too actually instead correction alternatively as_well auch aussi también тоже", "也 还有"))
PRONOUN = _compile(r"^\W*(?:it|they|that|this|(?:the |my )?(?:\w+ )?answer|es|c'|это|它|答案)?\W*$")
NAMES_ANSWER = _compile(_words("answer antwort réponse respuesta ответ", "答案 答え"))
VERB_FINAL_NEGATION = _compile(_VERB_FINAL_NEGATION)
NOT_A_NAME = _compile(
    r"^\W*(?:\p{Sc}[0-9]|[0-9][0-9.,]* ?[^0-9.,\s]"
    r"|with (?:no\b|\W?[0-9])|no doubt|(?:in|on|at|from|for|available|listed|shown|priced|rated|sold|located)\b)"
)
