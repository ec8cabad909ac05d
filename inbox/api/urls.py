"""The API without the pages."""

from django.urls import path, re_path
from django.views.decorators.csrf import csrf_exempt

from inbox.api.root import api, not_found

urlpatterns = [
    path("", api.urls),
    re_path(r"^(?:v1|api)/", csrf_exempt(not_found)),
]
