"""Read the coursework that revision 86aeb23 made. stored/README.md describes it."""

import csv
import tarfile
import zipfile
from pathlib import Path

COURSEWORK_ARCHIVE = Path(__file__).parent / "stored/coursework.tar.xz"
COHORT_SEED = 2027
ASSIGNMENT_NAMES = [
    "naive-bayes",
    "mixtures",
    "hmm",
    "lda",
    "language-models",
    "vae",
    "gan",
    "diffusion",
    "stable-diffusion",
]


def extract_coursework(output_directory):
    with tarfile.open(COURSEWORK_ARCHIVE) as archive:
        for member in (member for member in archive if member.isfile()):
            path = output_directory / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return output_directory


def zip_autograder(assignment_directory):
    """Zip the members of the stored autograder, and return the zip's path."""
    source = assignment_directory / "autograder"
    path = assignment_directory / f"{assignment_directory.name}-autograder.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member in sorted(source.rglob("*")):
            if member.is_file():
                archive.write(member, member.relative_to(source))
    return path


def read_marks(gradebook_path):
    """Map each submission to its marks by column, without the free-text notes."""
    with gradebook_path.open(encoding="utf-8-sig", newline="") as file:
        rows = {row.pop("submission"): row for row in csv.DictReader(file)}
    return {
        submission: {column: value for column, value in row.items() if column != "notes"}
        for submission, row in rows.items()
    }
