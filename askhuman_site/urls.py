from django.urls import include, path

from inbox.api import urls as api
from inbox.pages import urls as pages

urlpatterns = [
    pages.home,  # before the API, which has a root of its own
    *api.urlpatterns,
    path("", include(pages)),
    path("", include("inbox.pages.card.urls")),
    path("", include("inbox.pages.consent")),
    path("", include("inbox.pages.conversations")),
    path("", include("inbox.pages.personal")),
    path("", include("inbox.pages.admin.urls")),
    # What `include` gives, but not yet imported: allauth's views are heavy, and wait for a page.
    path("", ("inbox.pages.account.urls", None, None)),  # type: ignore[arg-type]
]

handler400 = "inbox.pages.errors.bad_request"
handler403 = "inbox.pages.errors.forbidden"
handler404 = "inbox.pages.errors.not_found"
handler500 = "inbox.pages.errors.server_error"
