"""A plot's figure, panels, legend and text, on our own figure or on the user's axes."""

import contextlib
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from fastduel.display.naming import Naming, wrapped
from fastduel.display.plot_settings import PLOT
from fastduel.display.text import for_plot, split_math
from fastduel.support.checks import InputError, shown
from fastduel.support.files import atomic_write
from fastduel.support.settings import Setting, with_defaults

_PAPER_STYLE = Path(__file__).parent.parent / "paper.mplstyle"
_TRUETYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}
_COLUMN, _PAGE = 3.25, 6.75  # inches
_LONGEST_MATH = 200


class StyledFigure(Figure):
    """This figure keeps its style, and shows itself in a notebook without pyplot's global state."""

    style: Any = _TRUETYPE

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        with matplotlib.rc_context(self.style):
            super().savefig(*arguments, **keywords)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=max(80, min(160, 640 / self.get_figwidth())))
        return image.getvalue()


class Canvas:
    """Draw the parts that all plots share, as the keywords of `plot_settings` ask."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._axes, self.log = given["ax"], given["log"]
        self.looks = given.get("looks") or {}
        self.naming = Naming(given["names"], given["math"])
        self.is_paper = given["style"] == "paper"
        if self._axes and self.is_paper:
            raise InputError(
                "style= makes a figure of its own. For your axes, leave it out, and call "
                "plt.style.use('fastduel.paper') before you make them"
            )
        self.is_small = bool(self._axes) or self.is_paper  # so it shows one thing, with no heading
        self.style = dict(_TRUETYPE)
        if self.is_paper:
            self.style = matplotlib.rc_params_from_file(_PAPER_STYLE, use_default_template=False)

    def panels(
        self,
        count: int = 1,
        width: float = 4.2,
        height: float = 3.3,
        columns: int | None = None,
        cure: str = "choose one with filter()",
    ) -> list[Any]:
        """Return `count` panels. On a screen, each has about this width and height in inches."""
        if self._axes and len(self._axes) != count:
            mismatch = f"this plot has {count} panels, and ax has {len(self._axes)}"
            other_way = f", or {cure}" if count > 1 else ""
            raise InputError(f"{mismatch}; give that many axes{other_way}")
        usual = 2 if count == 4 else min(count, 3 if count <= 9 else 4)
        self.columns = 1 if self._axes else columns or usual
        self.rows = math.ceil(count / self.columns)
        panels = self._axes or self._own_panels(count, width, height)
        self.figure = panels[0].figure.figure  # the whole, if they are in a subfigure
        for panel in panels:
            panel.spines[["top", "right"]].set_visible(False)
            panel.grid(alpha=0.25, linewidth=0.6)
            panel.set_axisbelow(True)
            if not self._axes:  # or long numbers would touch
                panel.locator_params(nbins=4 if self.is_paper and self.columns > 2 else 6)
        return panels

    def _own_panels(self, count: int, width: float, height: float) -> Any:
        rows, columns = self.rows, self.columns
        size = (width + 1.2 if count == 1 else width * columns, height * rows)
        if self.is_paper:
            size = (_COLUMN if count == 1 else _PAGE, 0.62 * height * rows)
        figure = StyledFigure(figsize=size, layout="constrained")
        figure.style = self.style
        FigureCanvasAgg(figure)
        return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]

    def grow(self, width: float = 0, height: float = 0) -> None:
        """Add these inches for text. A printed figure keeps its width, and a user's its size."""
        if not self._axes:
            across, up = self.figure.get_size_inches()
            self.figure.set_size_inches(across if self.is_paper else across + width, up + height)

    def inches_across(self, panel: Any) -> float:
        """Estimate how wide a panel will be once the figure is laid out."""
        if not self._axes:
            return (self.figure.get_figwidth() - 0.6) / self.columns - 0.15
        inches = panel.bbox.width / self.figure.dpi
        if self.figure.get_layout_engine() is None:
            return inches
        columns = panel.get_gridspec().ncols if panel.get_gridspec() else 1
        return max(inches, self.figure.get_figwidth() / columns - 0.6)

    def text(self, text: str, width: int = 34) -> str:
        """Wrap and escape a text. Mathematics, if it was asked for, is left whole."""
        if not (self.naming.math and len(split_math(text)) > 1):
            return "\n".join(map(for_plot, wrapped(text, width)))
        typeset = for_plot(text, math=True)
        if len(text) > _LONGEST_MATH:
            raise InputError(f"{shown(text)} is too long to typeset; shorten it with names=")
        try:
            MathTextParser("path").parse(typeset)
        except ValueError as error:
            reason = str(error).strip().splitlines()[-1]
            raise InputError(
                f"cannot typeset {shown(text)} ({reason}); Matplotlib knows only "
                "part of LaTeX, so spell it another way"
            ) from None
        return typeset

    def texts(self, texts: Sequence[str], width: int) -> list[str]:
        """Apply `text` to each, and number any that come out the same."""
        cut = [self.text(text, width) for text in texts]
        return [
            f"{text} ({cut[: place + 1].count(text)})" if cut.count(text) > 1 else text
            for place, text in enumerate(cut)
        ]

    def titles(self, panels: Sequence[Any], places: Sequence[Mapping[str, Any]]) -> None:
        letter = (0.5 if self.is_paper else 0.62) * matplotlib.rcParams["font.size"] / 72  # inches
        width, most_lines = max(14, int(self.inches_across(panels[0]) / letter)), 0
        named = [self.naming.place(place) for place in places]
        if all(len(", ".join(parts)) <= width for parts in named):
            named = [[", ".join(parts)] for parts in named]
        for panel, parts in zip(panels, named, strict=True):
            if title := "\n".join(self.text(part, width) for part in parts):
                panel.set_title(title, fontsize="medium")
                most_lines = max(most_lines, 1 + title.count("\n"))
        self.grow(height=0.15 * most_lines * self.rows)

    def heading(self, text: str) -> None:
        """Put a heading on a figure for the screen. In a paper, the caption does that job."""
        if not self.is_small:
            width = int(11 * self.figure.get_figwidth())
            self.figure.suptitle(self.text(text, width), fontsize="medium")

    def legend(self, lines: Sequence[Any], labels: Sequence[str]) -> None:
        """Add a legend, whose labels have already been through `text`."""
        entries = dict(zip(labels, lines, strict=True))
        if self._axes:
            earlier, names = self._axes[0].get_legend_handles_labels()
            entries = dict(zip(names, earlier, strict=True)) | entries
            _legend(self._axes[0], entries, loc="best", fontsize="small")
        elif self.is_paper:
            for rows in range(1, len(entries) + 1):  # until it is narrower than the figure
                columns = math.ceil(len(entries) / rows)
                legend = _legend(self.figure, entries, loc="outside upper center", ncols=columns)
                if columns == 1 or self._inches(legend)[0] < self.figure.get_figwidth() - 0.1:
                    break
                legend.remove()
            self.grow(height=self._inches(legend)[1])
        else:
            columns = 2 if len(entries) > 20 else 1
            legend = _legend(self.figure, entries, loc="outside right center", ncols=columns)
            width, height = self._inches(legend)
            self.grow(width, max(0, height + 0.7 - self.figure.get_figheight()))

    def _inches(self, artist: Any) -> Any:
        return artist.get_window_extent().size / self.figure.dpi


def _legend(owner: Any, entries: Mapping[str, Any], **keywords: Any) -> Any:
    # The texts are set afterwards, since some releases of Matplotlib hide any that starts with "_".
    legend = owner.legend(
        entries.values(), ["."] * len(entries), frameon=False, handlelength=2.8, **keywords
    )
    for entry, text in zip(legend.get_texts(), entries, strict=True):
        entry.set_text(text)
    return legend


@contextlib.contextmanager
def drawing(
    keywords: Mapping[str, Any], settings: Mapping[str, Setting] = PLOT
) -> Iterator[Canvas]:
    """Yield a canvas for a plot's keywords, with its style in force."""
    canvas = Canvas(with_defaults(keywords, settings))
    with matplotlib.rc_context(canvas.style if canvas.is_paper else {}):
        yield canvas


def save_figure(figure: Figure, path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:], dpi=130)
