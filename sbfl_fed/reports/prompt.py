"""The `prompt` report: the pages that `--ask` would send, to be read beforehand or pasted into a chat."""

from sbfl_fed.reports.formats import Options
from sbfl_fed.results import Ranking

BETWEEN_PAGES = "\f\n"


def render(ranking: Ranking, options: Options) -> str:
    return BETWEEN_PAGES.join(ranking.pages())
