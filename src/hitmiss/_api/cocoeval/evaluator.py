"""The class itself, and the patch that puts it in place of pycocotools'."""

import copy
from collections.abc import Callable, Sequence
from datetime import datetime
from importlib import import_module
from typing import Any

import numpy as np

from hitmiss._api.cocoeval.accumulation import SizedMatches, eval_arrays, match_by_size, statistics_for
from hitmiss._api.cocoeval.coco_inputs import SHAPES, Coco, Instances, Params, chosen_records, layout_of, settle
from hitmiss._api.cocoeval.per_image import ByImageAndClass, Entry, PerImage, gathered_matches
from hitmiss._api.detect import detect
from hitmiss._api.evaluation import Evaluation
from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError
from hitmiss._options import Options

MATCHING_METHODS = ("computeIoU", "computeOks", "evaluateImg", "_prepare")


class COCOeval:
    """A drop-in replacement for `pycocotools.cocoeval.COCOeval`, with the same `params`, `eval` and `stats`.

    Parameters
    ----------
    cocoGt, cocoDt : pycocotools.coco.COCO, optional
        The ground truth and the predictions. Either may be assigned later.
    iouType : {"segm", "bbox", "keypoints"}
        What is compared.

    Examples
    --------
    The examples of the methods go on from this one.

    >>> from pycocotools.coco import COCO
    >>> box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 40, 40]}
    >>> coco_gt = COCO()
    >>> coco_gt.dataset = {"info": {}, "images": [{"id": 1}], "categories": [{"id": 1, "name": "ball"}]}
    >>> coco_gt.dataset["annotations"] = [box | {"id": 1, "area": 1600, "iscrowd": 0}]
    >>> coco_gt.createIndex()
    creating index...
    >>> coco_dt = coco_gt.loadRes([box | {"bbox": [0, 0, 40, 33], "score": 0.9}])
    Loading and preparing results...
    >>> coco_eval = hitmiss.COCOeval(coco_gt, coco_dt, "bbox")
    >>> coco_eval.evaluate()
    >>> coco_eval.accumulate()
    >>> coco_eval.summarize()
     Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = 0.700
    ...
    """

    __module__ = "hitmiss"

    # Some subclasses have their own copy of pycocotools' `__init__`, which sets none of these.
    _paramsEval: Params | None = None
    _per_image: PerImage | None = None
    _matches: list[SizedMatches] | None = None
    _entries: Sequence[Entry | None] | None = None
    _is_gathered = False
    _ious: dict[tuple[Any, Any], Any] | None = None

    def __init__(self, cocoGt: Coco | None = None, cocoDt: Coco | None = None, iouType: str = "segm"):
        self._refuse_own_matching()
        self.cocoGt, self.cocoDt = cocoGt, cocoDt
        self.params = Params(iouType or "segm")
        self.eval: dict[str, Any] = {}
        self.stats: Array = np.empty(0)
        if cocoGt is not None:
            self.params.imgIds, self.params.catIds = sorted(cocoGt.imgs), sorted(cocoGt.cats)

    def evaluate(self) -> None:
        """Match the predictions with the truth, under `params`.

        Examples
        --------
        >>> coco_eval.evaluate()
        """
        self._prepare()
        self._paramsEval = copy.deepcopy(self.params)
        self._matches = list(match_by_size(self._prepared.dataset, self.params))

    def accumulate(self, p: Params | None = None) -> None:
        """Fill `eval` with the arrays "precision", "recall" and "scores", in which -1 is undefined.

        Parameters
        ----------
        p : Params, optional
            In place of `params`. Only its `recThrs` and lower `maxDets` may differ from those of `evaluate`.

        Examples
        --------
        >>> coco_eval.accumulate()
        >>> coco_eval.eval["precision"].shape
        (10, 101, 1, 4, 3)
        """
        params, used = p or self.params, self._paramsEval
        if used is None:
            raise InputError("Call evaluate() before accumulate().")
        if layout_of(params) != layout_of(used) or max(params.maxDets) > max(used.maxDets):
            raise InputError("The params have changed since the images were matched. Call evaluate() again.")
        by_size = self._matches if self._entries is None else list(gathered_matches(self._entries, params))
        arrays = eval_arrays(by_size or [], params)
        date = datetime.now().strftime("%Y-%m-%d %H:%M:%S")
        self.eval = {"params": params, "counts": list(arrays["precision"].shape), "date": date, **arrays}

    def summarize(self) -> None:
        """Print the twelve COCO metrics, or the ten for keypoints, and keep them in `stats`.

        Examples
        --------
        >>> coco_eval.summarize()
         Average Precision ...
        >>> print(coco_eval.stats[1].round(3))
        1.0
        """
        if not self.eval:
            raise InputError("Call accumulate() before summarize().")
        if self.params.iouType != "keypoints" and len(self.params.maxDets) < 3:
            raise InputError("The summary needs three values in params.maxDets, such as [1, 10, 100].")
        statistics = statistics_for(self.params)
        self.stats = np.array([statistic.value(self.eval, self.params) for statistic in statistics], float)
        for statistic, value in zip(statistics, self.stats, strict=True):
            print(statistic.line(value, self.params))

    @property
    def evaluation(self) -> Evaluation:
        """The same images and classes as a hitmiss evaluation, for confidence intervals, advice and the report.

        Returns
        -------
        Evaluation
            Under COCO's protocol, with the highest of `params.maxDets` as its cap.

        Examples
        --------
        >>> coco_eval.evaluation.summary["tp"]
        1
        """
        (truth, pred), params = self._sides, copy.deepcopy(self.params)
        settle(params)
        if self._entries is None or not self._is_gathered:
            predictions = chosen_records(pred, params)[0]
        else:  # they may come from many batches, of which cocoDt holds only the last
            first_range = (each for each in self._entries if each and each["aRng"] == params.areaRng[0])
            predictions = [record for each in first_range for record in each["dts"]]
        records = [chosen_records(truth, params)[0], predictions]
        categories = [truth.cats.get(key, {"id": key}) for key in np.asarray(params.catIds).tolist()]
        if not params.useCats:
            records = [[{**record, "category_id": 0} for record in side] for side in records]
            categories = [{"id": 0, "name": "object"}]
        images = [truth.imgs.get(key, {"id": key}) for key in np.asarray(params.imgIds).tolist()]
        return detect(
            {"images": images, "annotations": records[0], "categories": categories},
            records[1],
            shape=SHAPES[params.iouType],
            max_dets=params.maxDets[-1],
            sigmas=params.kpt_oks_sigmas.tolist() if params.iouType == "keypoints" else None,
        )

    @property
    def evalImgs(self) -> Sequence[Entry | None]:
        """The matches by class, size range and image. A framework may gather them from its batches and assign them.

        Returns
        -------
        list
            A dict as `evaluateImg` gives it for each, made when it is first asked for.

        Examples
        --------
        >>> coco_eval.evalImgs[0]["dtScores"]
        [0.9]
        """
        if self._entries is None and self._per_image:
            params = self._per_image.params
            self._entries = [
                self.evaluateImg(image, category, size_range, params.maxDets[-1])
                for category in (params.catIds if params.useCats else [-1])
                for size_range in params.areaRng
                for image in params.imgIds
            ]
        return [] if self._entries is None else self._entries

    @evalImgs.setter
    def evalImgs(self, entries: Sequence[Entry | None]) -> None:
        self._entries, self._is_gathered = entries, True

    @property
    def ious(self) -> dict[tuple[Any, Any], Any]:
        """The overlaps by image id and category id.

        Returns
        -------
        dict
            What `computeIoU` gives for each, made when it is first asked for.

        Examples
        --------
        >>> coco_eval.ious[1, 1].tolist()
        [[0.825]]
        """
        if self._ious is None and self._per_image:
            params = self._per_image.params
            categories = params.catIds if params.useCats else [-1]
            self._ious = {(image, each): self.computeIoU(image, each) for image in params.imgIds for each in categories}
        return self._ious or {}

    @ious.setter
    def ious(self, overlaps: dict[tuple[Any, Any], Any]) -> None:
        self._ious = overlaps

    def computeIoU(self, imgId: Any, catId: Any) -> Array | list[float]:
        """The overlaps in one image and class; for keypoints, the object keypoint similarities.

        Parameters
        ----------
        imgId, catId
            The ids of the image and of the category, which is -1 without `useCats`.

        Returns
        -------
        array
            A row for each prediction, by falling score, and a column for each truth; or an empty list.

        Examples
        --------
        >>> coco_eval.computeIoU(1, 1).tolist()
        [[0.825]]
        """
        return self._prepared.overlaps(imgId, catId)

    computeOks = computeIoU

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Sequence[float], maxDet: int) -> Entry | None:
        """The matches in one image and class.

        Parameters
        ----------
        imgId, catId
            The ids of the image and of the category, which is -1 without `useCats`.
        aRng : pair of numbers
            The range of areas that count.
        maxDet : int
            The cap on the predictions.

        Returns
        -------
        dict or None
            With pycocotools' keys; None where there is neither a truth nor a prediction.

        Examples
        --------
        >>> coco_eval.evaluateImg(1, 1, [0, 1e10], 100)["gtIds"]
        [1]
        """
        if self._prepared.was_edited(imgId, catId):
            raise self._refusal("_gts or _dts")
        return self._prepared.entry(imgId, catId, aRng, maxDet)

    def _prepare(self) -> None:
        """Read the two sides. Frameworks that have their own copy of `evaluate` call this."""
        self._refuse_own_matching()
        settle(self.params)
        self._per_image = PerImage(Instances.of(*self._sides, self.params), self._sides, copy.deepcopy(self.params))
        self._matches, self._entries, self._ious, self.eval = None, None, None, {}
        self._is_gathered = False

    def _refuse_own_matching(self) -> None:
        for name in MATCHING_METHODS:
            if getattr(getattr(self, name), "__func__", None) is not getattr(COCOeval, name):
                raise self._refusal(name)

    def _refusal(self, name: str) -> InputError:
        return InputError(
            f"{type(self).__name__} has its own {name}, which hitmiss.COCOeval would not use. "
            f"Use pycocotools for this class; or, for rotated boxes, hitmiss.detect with {Options.shape('rotated')}."
        )

    @property
    def _sides(self) -> tuple[Coco, Coco]:
        if self.cocoGt is None or self.cocoDt is None:
            raise InputError("COCOeval needs both cocoGt and cocoDt.")
        return self.cocoGt, self.cocoDt

    @property
    def _prepared(self) -> PerImage:
        if self._per_image is None:
            raise InputError("Call evaluate() first.")
        return self._per_image

    @property
    def _gts(self) -> ByImageAndClass:
        return self._prepared.records[0]

    @_gts.setter
    def _gts(self, records: ByImageAndClass) -> None:
        self._refuse_own_records(records, "_gts")

    @property
    def _dts(self) -> ByImageAndClass:
        return self._prepared.records[1]

    @_dts.setter
    def _dts(self, records: ByImageAndClass) -> None:
        self._refuse_own_records(records, "_dts")

    def _refuse_own_records(self, records: ByImageAndClass, name: str) -> None:
        """A subclass may start with none, as pycocotools does."""
        self._refuse_own_matching()
        if records:
            raise self._refusal(name)
        self._per_image = None


def patch_pycocotools() -> Callable[[], None]:
    """Make code that imports pycocotools' `COCOeval` from now on get hitmiss's. Call it before importing that code.

    Returns
    -------
    function
        Call it to undo the patch.

    Examples
    --------
    >>> undo = hitmiss.patch_pycocotools()
    >>> from pycocotools.cocoeval import COCOeval
    >>> COCOeval is hitmiss.COCOeval
    True
    >>> undo()
    """
    try:
        module = import_module("pycocotools.cocoeval")
    except ImportError:
        raise InputError("pycocotools is not installed, so there is nothing to patch. Install it first.") from None
    original = module.COCOeval
    vars(module)["COCOeval"] = COCOeval

    def undo() -> None:
        vars(module)["COCOeval"] = original

    return undo
