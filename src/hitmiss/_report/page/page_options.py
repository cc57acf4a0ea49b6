"""What the user has said about the HTML report itself."""

from collections.abc import Sequence

from hitmiss._options import Options

LIST_SHARE = 0.2  # of the size; images take what the list and the metrics leave


class PageOptions:
    """`arguments` are those of the command that writes the page, or None from Python."""

    def __init__(self, options: Options, arguments: Sequence[str] | None = None):
        self.path = options.report or "report.html"  # links to images start from its folder
        self.title, self.megabytes, self.arguments = options.title, options.report_size, arguments
        self.most_bytes = int(self.megabytes * 10**6)
        self.most_list_bytes = int(LIST_SHARE * self.most_bytes)
