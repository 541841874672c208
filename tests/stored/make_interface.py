"""Write interface.json with the released code. README.md gives the command."""

import inspect
import json
import pkgutil
import re
import sys
from pathlib import Path

from doc_examples import USER_DOCS, find_python_examples
from released_interface import INTERFACE_PATH, fit_estimator

import helpers
from helpers.genbook.assign import MASTERS
from helpers.genbook.cli import make_parser
from helpers.genbook.train import RECIPES

RELEASE_DIRECTORY = Path(sys.argv[1]).resolve()
DOCUMENTS = {
    name: path.read_text(encoding="utf-8")
    for name in USER_DOCS
    if (path := RELEASE_DIRECTORY / name).exists()
}
DOCS = "\n".join(DOCUMENTS.values())
DOCUMENTED_WORDS = set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", DOCS))))
# What the docs show outside book/api.md, by module.
GUIDE_NAMES = {
    "checkpoints": "read shipped",
    "cifar": "load scores",
    "coursework.examples": "Checks Checks.__call__ Checks.example Checks.hidden "
    "Checks.ready",
    "coursework.key": "Key Key.also_right Key.mistake",
    "data": "OIL_CSV PENGUINS_CSV PENGUIN_MEASUREMENTS oil penguins sentence_polarity "
    "state_of_the_union stop_words",
    "downloads": "fetch",
    "judge": "Judge Judge.compare fashion_judge",
    "models.cifar_gan": "SmoothGenerator TutorialGenerator",
    "models.diffusion": "denoiser signal_left",
    "models.distillation": "PromptedStudent.generate Student.sample",
    "models.gan": "sample",
    "models.gmm": "CollapseWarning",
    "models.hmm": "Vocabulary Vocabulary.encode fit_tagger",
    "models.latent_diffusion": "Miniature.pipeline decode",
    "models.lda": "coherence perplexity",
    "models.naive_bayes": "FlatColumnWarning",
    "models.pixels": "PixelTransformer",
    "pictures": "clothes",
    "topic_view": "show_page topic_page",
}
GUIDE_PATHS = [f"helpers.{m}.{n}" for m, line in GUIDE_NAMES.items() for n in line.split()]
# The docs promise these estimators the methods and attributes of their peers.
PEERS = {
    **{
        f"naive_bayes.{kind}NB": f"sklearn.naive_bayes.{kind}NB"
        for kind in ("Multinomial", "Bernoulli", "Categorical", "Gaussian")
    },
    "gmm.GaussianMixture": "sklearn.mixture.GaussianMixture",
    "em.BernoulliMixture": "sklearn.mixture.GaussianMixture",
    "hmm.GaussianHMM": "hmmlearn.hmm.GaussianHMM",
    "hmm.CategoricalHMM": "hmmlearn.hmm.CategoricalHMM",
    "lda.VariationalLDA": "sklearn.decomposition.LatentDirichletAllocation",
    "lda.GibbsLDA": "sklearn.decomposition.LatentDirichletAllocation",
}
EXAMPLE_VALUES = {"model": "vae", "name": "hmm", "header": "3", "sep": ";"}


def list_parameters(function):
    """Parameter names, with `=` after optional ones and `*` before keyword-only ones."""
    names = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in names:
            names.append("*")
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            names.append(parameter.name + "=" * (parameter.default is not parameter.empty))
    return names


def describe_signature(name):
    """The parameters, with `_` for any whose name neither the docs nor a peer shows."""
    value = pkgutil.resolve_name(name)
    if not callable(value) or (inspect.isclass(value) and issubclass(value, Exception)):
        return None
    signature = " ".join(list_parameters(value))
    if name not in GUIDE_PATHS:
        return signature
    return re.sub(
        r"\w+", lambda word: word[0] if word[0] in DOCUMENTED_WORDS else "_", signature
    )


def list_commands():
    """Each subcommand alone, and with each spelling of each of its options."""
    commands = []
    for name, parser in make_parser()._subparsers._group_actions[0].choices.items():
        values = {a: EXAMPLE_VALUES.get(a.dest, "2") for a in parser._actions[1:]}
        base = " ".join([name, *(v for a, v in values.items() if not a.option_strings)])
        commands.append(base)
        for action, value in values.items():
            suffix = "" if action.nargs == 0 else f" {value}"
            commands += [f"{base} {option}{suffix}" for option in action.option_strings]
    return commands + [f"train {recipe}" for recipe in RECIPES if recipe != "vae"]


def describe_interface():
    names = re.findall(r"\.\. auto\w+:: (\S+)", DOCS) + GUIDE_PATHS
    trainers = [name for name in names if name.endswith("Training")]
    names += [f"{name}.{method}" for name in trainers for method in ("step", "evaluate")]
    attributes = {}
    for short_name, peer_name in PEERS.items():
        name = f"helpers.models.{short_name}"
        ours, peer = (fit_estimator(pkgutil.resolve_name(n)) for n in (name, peer_name))
        promised = set(dir(ours)) & (DOCUMENTED_WORDS | set(dir(peer)))
        public = sorted(n for n in promised if n[0] != "_" and hasattr(ours, n))
        attributes[name] = " ".join(n for n in public if n.endswith("_"))
        methods = (n for n in public if inspect.ismethod(getattr(ours, n)))
        names += [f"{name}.{method}" for method in methods]
    return {
        "signatures": {name: describe_signature(name) for name in sorted(names)},
        "fitted_attributes": attributes,
        "commands": list_commands(),
        "assignments": list(MASTERS),
        "environment_variables": sorted(set(re.findall(r"GENBOOK_[A-Z]+", DOCS))),
        "python_examples": {
            name: examples
            for name, markdown in DOCUMENTS.items()
            if (examples := find_python_examples(markdown))
        },
    }


if __name__ == "__main__":
    assert Path(helpers.__file__).parent == RELEASE_DIRECTORY / "helpers", helpers.__file__
    INTERFACE_PATH.write_text(json.dumps(describe_interface(), indent=1) + "\n")
