"""One HTML file that opens offline. Python works out and words the metrics; the script looks them up."""

from hitmiss._report.page.comparison_page import comparison_page
from hitmiss._report.page.evaluation_page import evaluation_page
from hitmiss._report.page.rendering import PageOptions

__all__ = ["PageOptions", "comparison_page", "evaluation_page"]
