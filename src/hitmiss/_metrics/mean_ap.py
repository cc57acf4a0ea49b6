"""A detector's average precision (AP) and average recall (AR), and their means over the classes."""

from hitmiss._core.metric import AreaMetric, Metric

FREQUENCIES = ("rare", "common", "frequent")  # of a class, in LVIS

AP = AreaMetric("ap", "AP", undefined_when="no true examples", averaged=True, mean_key="map")
AP_50 = AreaMetric("ap_50", "AP 50", mean_key="map_50")
AP_75 = AreaMetric("ap_75", "AP 75", mean_key="map_75")
MAP = Metric("map", "mAP")


def mean_ap(scope: str) -> Metric:
    """At one IoU, in percent; for one size of object; or over the classes of one frequency."""
    return Metric(f"map_{scope}", f"mAP {scope}")


def mean_ar(scope: str) -> Metric:
    """Under one cap on the predictions of an image; at one IoU; or for one size of object."""
    return Metric(f"mar_{scope}", f"mAR {scope}")
