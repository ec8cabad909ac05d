"""Filters for text that an agent, or a stranger with a link, wrote."""

from django import template
from django.utils.safestring import SafeString

from inbox.pages.card import markup

register = template.Library()
register.filter("marked", markup.text)
register.filter("direction", markup.direction)


@register.filter
def markdown(source: str) -> SafeString:
    """Put it in an element of the class `prose`, and load prose.css."""
    from inbox.pages.card import prose  # the parser is slow to import

    return prose.render(source)
