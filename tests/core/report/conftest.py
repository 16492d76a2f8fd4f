from html.parser import HTMLParser

import pandas as pd
import pytest

from kinetics_core import Plan
from kinetics_plugins.counts.demo import CONTROL, simulated_counts

SMALL = Plan((0, 30, 45, 60, 80, 110), last_generation=5, replicates=2)


class Page(HTMLParser):
    """What a browser would find in a page."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts, self.rows, self.cell = [], [], [], [], False
        self.feed(html)
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.cell = True
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.cell = False

    def handle_data(self, text):
        self.texts.append(text)
        if self.cell:
            self.rows[-1][-1] += text

    def values(self, name):
        return [value for key, value in self.attributes if key == name]


@pytest.fixture(scope="session")
def parse():
    return Page


@pytest.fixture(scope="session")
def counts():
    """Simulate conditions, each given as its departures from the demo's control."""

    def make(changes):
        truth = {name: CONTROL | change for name, change in changes.items()}
        return pd.DataFrame(simulated_counts(truth, plan=SMALL))

    return make
