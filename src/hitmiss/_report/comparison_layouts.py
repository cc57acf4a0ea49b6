"""Two models are told side by side, and several in one table."""

from hitmiss._report.blocks import Block
from hitmiss._report.comparison import of_comparison
from hitmiss._report.models import of_models
from hitmiss._report.page_options import PageOptions
from hitmiss._results.comparison import ComparisonResults
from hitmiss._results.models import ModelResults


def blocks_of(changes: ComparisonResults | ModelResults, with_notes: bool, full: bool = False) -> list[Block]:
    if isinstance(changes, ModelResults):
        return of_models(changes, with_notes, full)
    return of_comparison(changes, with_notes)


def page_of(changes: ComparisonResults | ModelResults, options: PageOptions) -> str:
    from hitmiss._report.page import comparison_page
    from hitmiss._report.page.models import models_page

    return models_page(changes, options) if isinstance(changes, ModelResults) else comparison_page(changes, options)
