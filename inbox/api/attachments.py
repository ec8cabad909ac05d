"""Takes agents' files."""

from django.http import HttpResponse
from ninja import Router

from askhuman import wire
from inbox.api.auth import AgentCall, AgentKey
from inbox.api.parameters import replies
from inbox.services.common.errors import Invalid
from inbox.services.intake import attachments
from inbox.web import JsonResponse

router = Router(auth=AgentKey(), tags=["Agents"])

_MAX_NAME_LENGTH = 255
# How browsers, curl and most libraries write these characters in a part's `filename`.
_ESCAPES = {"%22": '"', "%0D": "\r", "%0A": "\n"}
_FORM = {
    "type": "object",
    "properties": {
        "file": {"type": "string", "format": "binary"},
        "name": {
            "type": "string",
            "maxLength": _MAX_NAME_LENGTH,
            "description": "The file's exact name.",
        },
    },
    "required": ["file"],
}


@router.post(
    "/attachments",
    response=replies(wire.Attachment, 201),
    openapi_extra={
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
    },
)
def upload_attachment(request: AgentCall) -> HttpResponse:
    """Upload a file of up to 10 MB, and give its id in a question's `attachments` within a day."""
    try:
        files = request.FILES.getlist("file")
    except Exception:  # Django documents no error for a malformed upload
        raise Invalid("The body is not valid multipart/form-data with one file.") from None
    if len(files) != 1:
        raise Invalid("Send one file as the multipart field `file`, as curl -F file=@PATH does.")
    with files[0] as file:
        stored = attachments.upload(request.auth, _name(request, file.name or "file"), file.read())
    return JsonResponse(wire.Attachment(id=stored.pk, name=stored.name, size=stored.size), 201)


def _name(request: AgentCall, filename: str) -> str:
    """A `filename` cannot carry every character, so the clients send `name` too."""
    if name := request.POST.get("name"):
        if len(name) > _MAX_NAME_LENGTH:
            raise Invalid(f"name must have at most {_MAX_NAME_LENGTH} characters.")
        return name
    for escape, character in _ESCAPES.items():
        filename = filename.replace(escape, character)
    return filename
