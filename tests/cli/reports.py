"""Reading the reports of ridge why."""

from html.parser import HTMLParser


def ids(report):
    return [finding["id"] for finding in report["findings"] + report["hints"]]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data
