"""Find the cheapest setting with which diffusers matches each student, and record it."""

import itertools
from typing import Any

from benchmarks.sampling_contests import COMPARISONS
from helpers import checkpoints
from helpers.data import records

DISTANCE_TOLERANCE, ACCURACY_TOLERANCE = 0.05, 0.02  # in the peer's favour


def is_match(peer_scores: dict[str, float], student_scores: dict[str, float]) -> bool:
    is_near = (
        peer_scores["kernel distance"]
        <= student_scores["kernel distance"] + DISTANCE_TOLERANCE
    )
    return (
        is_near
        and peer_scores.get("all three", 1)
        >= student_scores.get("all three", 1) - ACCURACY_TOLERANCE
    )


def find_cheapest_match(comparison: Any) -> dict[str, Any]:
    student_scores = comparison.score_images(
        comparison.sample_student(comparison.sample_count)
    )
    trials: list[dict[str, Any]] = []
    for calls, settings in itertools.groupby(
        comparison.peer_settings, lambda setting: setting.calls
    ):
        for setting in settings:
            peer_scores = comparison.score_images(
                comparison.sample_peer(comparison.sample_count, setting)
            )
            outcome = {"calls": calls, "matches": is_match(peer_scores, student_scores)}
            trials.append(setting._asdict() | outcome | peer_scores)
        if any(trial["matches"] for trial in trials):
            break
    history = checkpoints.read(checkpoints.shipped(comparison.name)).record["history"]
    student_scores |= {"calls": comparison.student.leaps}
    return {"checkpoint": history[-1], "student": student_scores, "diffusers": trials}


def main() -> None:
    records.save_record(
        "distillation",
        {Comparison.name: find_cheapest_match(Comparison()) for Comparison in COMPARISONS},
    )


if __name__ == "__main__":
    main()
