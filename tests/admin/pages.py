"""Reads a page's forms as a browser would."""

from html.parser import HTMLParser


class Controls(HTMLParser):
    """What a browser would send for each of a page's forms, and the errors beside the fields."""

    def __init__(self, html):
        super().__init__()
        self.forms, self.errors, self._select, self._text = [], {}, None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, value = given.get("name"), given.get("value")
        if tag == "form":
            self.forms.append({})
        elif tag == "input" and given["type"] in ("checkbox", "radio"):
            self.forms[-1].setdefault(name, []).extend([value or "on"] * ("checked" in given))
        elif tag == "input":
            earlier = self.forms[-1].get(name, [])
            earlier = [earlier] if isinstance(earlier, str) else earlier  # from a textarea
            self.forms[-1][name] = [*earlier, value or ""]
        elif tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in given or self._select not in self.forms[-1]):
            self.forms[-1][self._select] = [value]
        elif tag == "textarea":
            self._text = self.forms[-1], name
        elif given.get("id", "").endswith("_error"):
            self._text = self.errors, given["id"].removeprefix("id_").removesuffix("_error")

    def handle_data(self, data):
        if self._text:
            self._text[0][self._text[1]], self._text = data.strip(), None
