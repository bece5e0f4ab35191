from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rest_framework.pagination import PageNumberPagination
from rest_framework.response import Response

if TYPE_CHECKING:  # that module imports this one, through the settings
    from rest_framework.generics import GenericAPIView


class Paging(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 500


def respond_with_page(
    view: "GenericAPIView", items: Any, load: Callable[[Sequence[Any]], Sequence[Any]], **context: Any
) -> Response:
    """Page through light items, and `load` the rest for that page alone."""
    page = load(view.paginate_queryset(items) or [])
    serializer = view.get_serializer(page, many=True, context={**view.get_serializer_context(), **context})
    return view.get_paginated_response(serializer.data)
