import json

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from leaderboard.attempts.selectors.replays import find_pictures, read_evidence
from leaderboard.attempts.views.attempts import open_attempt
from leaderboard.models import Judge
from leaderboard.reviews.selectors import list_used_scorers, read_scorecard
from leaderboard.scoring.selectors.judgements import read_judgement
from leaderboard.web.pages import page_view


@page_view
def judge_list(request: HttpRequest) -> HttpResponse:
    cards = [read_scorecard(scorer) for scorer in list_used_scorers()]
    return render(request, "scoring/judges.html", {"cards": cards, "configured": Judge.objects.exists()})


@page_view
def judge(request: HttpRequest, pk: int) -> HttpResponse:
    card = read_scorecard(get_object_or_404(list_used_scorers(), pk=pk))
    scorer = card.versions[0].find_scorer()
    prompts = scorer.method.prompts if scorer and scorer.method else ()
    return render(request, "scoring/judge.html", {"card": card, "overall": card.overall, "prompts": prompts})


@page_view
def judgement(request: HttpRequest, pk: int) -> HttpResponse:
    attempt, access = open_attempt(request, pk)
    found = read_judgement(attempt, access)
    if found is None:
        raise Http404("No judgement")
    verdict, record = found
    if request.GET.get("format") == "json":
        disposition = {"Content-Disposition": f'attachment; filename="judgement-{pk}.json"'}
        return HttpResponse(record.model_dump_json(indent=1), "application/json", headers=disposition)
    picture = find_pictures(attempt, access.list_files(attempt, read_evidence(attempt, access)))
    calls = [
        (
            each,
            json.dumps(json.loads(each.question.data), indent=2, ensure_ascii=False),
            [*map(picture, each.question.screenshots)],
        )
        for each in record.exchanges
    ]
    return render(
        request, "scoring/judgement.html", {"attempt": attempt, "verdict": verdict, "record": record, "calls": calls}
    )
