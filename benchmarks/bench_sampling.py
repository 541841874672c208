"""The students beside diffusers, at equal quality. docs/performance.md gives the method."""

from functools import partial

import torch

from benchmarks.sampling_contests import COMPARISONS, Setting
from benchmarks.timing import (
    describe_machine,
    print_heading,
    print_row,
    seconds,
    time_side_by_side,
)
from helpers.data import records


def main() -> None:
    print(describe_machine("torch", "diffusers"), f"{torch.get_num_threads()} threads.")
    print_heading("Model", "Images", "Ours (ms)", "diffusers (ms)", "With", "Ratio")
    for Comparison in COMPARISONS:
        comparison = Comparison()
        trials = records.load_record("distillation")[Comparison.name]["diffusers"]
        peer_settings = [
            Setting(*(trial[field] for field in Setting._fields))
            for trial in trials
            if trial["matches"]
        ]
        for n in (1, 16, 150):
            jobs = {
                str(setting): partial(comparison.sample_peer, n, setting)
                for setting in peer_settings
            }
            jobs["ours"] = partial(comparison.sample_student, n)
            for job in jobs.values():
                job()
            timings = time_side_by_side(
                {name: partial(seconds, j) for name, j in jobs.items()}
            )
            best = min(peer_settings, key=lambda setting: timings[str(setting)])
            student_time, peer_time = timings["ours"], timings[str(best)]
            description = "{}, {} steps, guidance {:g}".format(*best)
            print_row(
                comparison.name,
                n,
                student_time,
                peer_time,
                description,
                f"{peer_time.median / student_time.median:.1f}",
            )


if __name__ == "__main__":
    main()
