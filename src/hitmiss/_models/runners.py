"""The kinds of model that can be named. A new kind is a function that knows it, one that opens it, and an entry."""

import importlib
import importlib.metadata
import importlib.util
import os
import re
import site
import sys
import sysconfig
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from PIL.Image import Image

from hitmiss._core.messages import InputError, quoted
from hitmiss._io.files import is_path
from hitmiss._io.libraries.facts import FACTS, Facts, has_attributes
from hitmiss._options import Options
from hitmiss._similarity.cache import state_of
from hitmiss._similarity.pretrained import announce_download, best_device, loading, newest_revision, quiet

Predict: TypeAlias = Callable[[list[Image]], Any]

LOWEST_SCORE = 0.001  # mAP needs the weak predictions too
FUNCTION = re.compile(r"(?P<source>.+\.py|[\w.]{2,}):(?P<name>[^\W\d][\w.]*)")
SPECS = "Ultralytics' weights, a Hugging Face model's name or folder, or FILE.py:NAME or MODULE:NAME for a function"


class Runner(NamedTuple):
    load: Callable[[], Predict]  # which takes longer than a run whose answers are all kept
    identity: object = None  # what tells this model from any other; None if nothing does
    hides_weights: bool = False  # so that `identity` may stay the same when they change


class Probabilities(NamedTuple):
    """A classifier's answer, from a library that knows the names of its classes."""

    scores: Any
    names: dict[int, str]


def require_library(name: str, spec: str) -> None:
    if importlib.util.find_spec(name) is None:
        raise InputError(f"{Options.model(quoted(spec))} needs the library {name}. Install it: pip install {name}.")


def function_runner(spec: str) -> Runner:
    """It is imported at once, since its source is a part of its identity."""
    source, name = spec.rsplit(":", 1)
    remedy = "It must hold a function that takes a list of Pillow images."
    with loading(spec, remedy):
        module = module_in(Path(source)) if source.endswith(".py") else module_named(source)
        function: Any = reduce(getattr, name.split("."), module)
    if not callable(function):
        raise InputError(f"{quoted(name)} in {source} is no function. {remedy}")
    return Runner(object_runner(function).load, (spec, own_code(module)), hides_weights=True)


def own_code(module: object) -> list[object]:
    """The state of the module's file, and of every loaded one that is no installed library's or Python's own."""
    installed = tuple(
        {sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")} | {site.getusersitepackages()}
    )
    loaded = [each for name, each in sys.modules.copy().items() if not name.startswith("hitmiss")]
    files = {file for each in loaded if isinstance(file := getattr(each, "__dict__", {}).get("__file__"), str)}
    own = {file for file in files if not file.startswith(installed)} | {getattr(module, "__file__", None) or ""}
    return [state_of(Path(file)) for file in sorted(own) if file.endswith(".py")]


def module_in(file: Path) -> object:
    """As a script, it can import its neighbours."""
    found = importlib.util.spec_from_file_location(f"hitmiss_model_{file.stem}", file)
    assert found and found.loader
    sys.path.append(str(file.resolve().parent))
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))  # bytecode would outlive an edit in the same second
    return module


def module_named(name: str) -> object:
    sys.path.append(os.getcwd())  # an installed command does not look there
    return importlib.import_module(name)


def object_runner(model: Any) -> Runner:
    """The libraries' own objects would leave out the weak predictions, or all classes but a few."""
    if has_attributes(model, "predict", "overrides"):
        return Runner(lambda: partial(ultralytics_results, model))
    if has_attributes(model, "model", "image_processor") and hasattr(model.model, "config"):
        return Runner(lambda: partial(transformers_answers, model.model, model.image_processor))
    return Runner(lambda: model)


def ultralytics_runner(weights: str) -> Runner:
    require_library("ultralytics", weights)

    def load() -> Predict:
        # Otherwise it installs the packages that it lacks, and reports its use to its makers.
        os.environ.setdefault("YOLO_AUTOINSTALL", "false")
        os.environ.setdefault("YOLO_OFFLINE", "true")
        with loading(weights, f"{Options.model} takes {SPECS}."):
            import ultralytics

            return partial(ultralytics_results, ultralytics.YOLO(weights), device=best_device())

    return Runner(load, (state_of(Path(weights)), importlib.metadata.version("ultralytics")))


def ultralytics_results(model: Any, images: list[Image], **settings: str) -> list[Any]:
    """Its NMS drops the rest of a batch after two seconds, which a CPU may need at so low a score."""
    batches = [[image] for image in images] if best_device() == "cpu" else [images]
    return [each for batch in batches for each in model.predict(batch, conf=LOWEST_SCORE, verbose=False, **settings)]


def transformers_runner(name: str) -> Runner:
    remedy = f"{Options.model} takes {SPECS}."
    if not os.path.isdir(name) and (not re.fullmatch(r"[\w.-]+/[\w.-]+", name) or name.endswith((".pt", ".onnx"))):
        raise InputError(f"There is no file {quoted(name)}. {remedy}")
    for library in ("torch", "transformers"):
        require_library(library, name)
    revision = None if os.path.isdir(name) else newest_revision(name, remedy)

    def load() -> Predict:
        import transformers

        source = {"revision": revision, "trust_remote_code": False}
        with quiet(), loading(name, remedy):
            announce_download(name)
            architecture = "".join(transformers.AutoConfig.from_pretrained(name, **source).architectures or ())
            # Any other model would be given a head of random weights.
            if "ObjectDetection" in architecture:
                model = transformers.AutoModelForObjectDetection.from_pretrained(name, **source)
            elif "ImageClassification" in architecture or architecture.startswith("TimmWrapper"):
                model = transformers.AutoModelForImageClassification.from_pretrained(name, **source)
            else:
                raise ValueError("it is neither an object detector nor an image classifier")
            processor = transformers.AutoImageProcessor.from_pretrained(name, **source)
        return partial(transformers_answers, model.to(best_device()).eval(), processor)

    return Runner(load, (name, revision or state_of(Path(name)), importlib.metadata.version("transformers")))


def transformers_answers(model: Any, processor: Any, images: list[Image]) -> list[Any]:
    import torch

    names = model.config.id2label
    with torch.inference_mode():
        outputs = model(**processor(images, return_tensors="pt").to(model.device, model.dtype))
    if hasattr(outputs, "pred_boxes"):
        sizes = [(image.height, image.width) for image in images]
        found = processor.post_process_object_detection(outputs, threshold=LOWEST_SCORE, target_sizes=sizes)
        return [{**each, FACTS: Facts("xyxy", names)} for each in found]
    is_multilabel = model.config.problem_type == "multi_label_classification" or len(names) == 1
    logits = outputs.logits.float()
    return [Probabilities(row, names) for row in (logits.sigmoid() if is_multilabel else logits.softmax(-1))]


KINDS: tuple[tuple[Callable[[str], object], Callable[[str], Runner]], ...] = (
    (FUNCTION.fullmatch, function_runner),
    (lambda spec: os.path.isfile(spec) and not spec.endswith(".py"), ultralytics_runner),
    (lambda spec: not spec.endswith(".py"), transformers_runner),
)


def runner_of(spec: object) -> Runner:
    if callable(spec):
        return object_runner(spec)
    for knows, runner in KINDS if is_path(spec) else ():
        if knows(text := os.fspath(spec)):  # type: ignore[call-overload]
            return runner(text)
    raise InputError(f"{Options.model} takes {SPECS}, but is {quoted(spec)}.")
