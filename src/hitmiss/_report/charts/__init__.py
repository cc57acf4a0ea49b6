"""Each chart is defined once, in Vega-Lite. It becomes an Altair object, an image file, or part of the report."""

import mmap
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from hitmiss._core.abilities import BoxTask
from hitmiss._core.messages import InputError
from hitmiss._core.task import is_unknown
from hitmiss._explain.causes import gains_of
from hitmiss._io.files import PathLike
from hitmiss._io.writing import replacing
from hitmiss._options import Options
from hitmiss._report.charts import bars
from hitmiss._report.charts.curves import curves_of
from hitmiss._report.charts.study import study_charts
from hitmiss._report.charts.style import Spec
from hitmiss._results.results import Results
from hitmiss._results.threshold_grid import threshold_grid

if TYPE_CHECKING:
    import altair as alt

PNG_SCALE = 2
ADDRESS_SPACE_GB = 65  # vl-convert's JavaScript engine reserves nearly this much as it starts, though it uses little
NO_ROOM = (
    f"Drawing charts reserves {ADDRESS_SPACE_GB} GB of address space, which is more than this process has left under "
    f"its limit (ulimit -v). Raise the limit, or use {Options.save.flag} here and hitmiss show on another machine."
)


def findings_of(results: Results) -> dict[str, Spec]:
    task, threshold, box_task = results.task, results.run.threshold, BoxTask.of(results.task)
    gains = results.explanation.gains if results.explanation else []
    if box_task and not results.explanation and not is_unknown(threshold):
        gains = gains_of(box_task, threshold)
    slices = dict(results.document.get("slices", {}))
    in_time = next((slicing.name for slicing in results.slicings if slicing.baseline), None)
    periods = None if in_time is None else bars.periods(task, in_time, slices.pop(in_time))
    specs = {"periods": periods, "slices": bars.slices(task, slices), "causes": bars.causes(gains)}
    specs["robustness"] = bars.robustness(list(results.robustness.steps())) if results.robustness else None
    return {name: spec for name, spec in specs.items() if spec}


def charts_of(results: Results) -> dict[str, Spec]:
    """Those that the input supports."""
    task, specs = results.task, {}
    if task.classes and (confusion := task.confusion(results.run.threshold)):
        specs["matrix"] = bars.matrix(task, confusion)
    specs |= curves_of(results, threshold_grid(results)) | findings_of(results)
    return specs | study_charts(results)


def as_altair(spec: Spec) -> "alt.TopLevelMixin":
    import altair as alt

    return alt.LayerChart.from_dict(spec, validate=False)


@cache
def can_draw() -> bool:
    """The engine ends the whole process if its reservation fails, so the same is tried here before it starts."""
    if sys.platform != "linux":
        return True
    try:
        mmap.mmap(-1, ADDRESS_SPACE_GB * 2**30, mmap.MAP_PRIVATE, prot=0).close()
    except OSError:
        return False
    return True


def svg_of(spec: Spec) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def write_plots(specs: Mapping[str, Spec], folder: PathLike) -> None:
    import vl_convert

    if not specs:
        raise InputError("There is nothing to plot: a chart needs scores, or a whole confusion matrix with its TN.")
    if not can_draw():
        raise InputError(f"{Options.plots} cannot run here. {NO_ROOM}")
    for name, spec in specs.items():
        svg = svg_of(spec)
        for suffix, content in (("svg", svg.encode()), ("png", vl_convert.svg_to_png(svg, PNG_SCALE))):
            with replacing(Path(folder, f"{name}.{suffix}")) as scratch:
                scratch.write_bytes(content)
