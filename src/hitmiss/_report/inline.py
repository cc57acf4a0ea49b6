"""A page as the output of a notebook's cell."""

from html import escape

from hitmiss._core.immutable import immutable

HEIGHT = 800  # pixels


@immutable
class InlinePage:
    """The page lies in a frame, so that its styles and the notebook's leave each other alone."""

    page: str

    def _repr_html_(self) -> str:
        style = f"width: 100%; height: {HEIGHT}px; border: 0; resize: vertical"
        return f'<iframe title="hitmiss report" style="{style}" srcdoc="{escape(self.page)}"></iframe>'

    def __repr__(self) -> str:
        return "<A hitmiss report. A notebook shows it; elsewhere, give report() a path.>"
