"""Open the reference, the samples and their labels, and refuse what does not fit before a board runs."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from lite.host._base.inputs import naming
from lite.host._base.progress import Progress
from lite.host.commands._options import options_of
from lite.host.commands.validate import _labels, _samples
from lite.host.commands.validate._arguments import criteria_of, python_reference
from lite.host.commands.validate._classes import Classifier, ClassOutput, class_output, ends_in_softmax
from lite.host.commands.validate._criteria import Criteria
from lite.host.compare.options import KEEP, Options
from lite.host.compare.references import function
from lite.host.compare.references.interface import Reference
from lite.host.compare.references.model import ModelReference
from lite.host.compare.references.top_class import TopClassReference
from lite.host.compare.validation import Validation
from lite.host.compare.values import Run, Value, from_spec
from lite.host.compare.wording import listing
from lite.host.data.datasets import Dataset, read_dataset
from lite.host.data.labels import read_labels
from lite.host.models.formats import open_network
from lite.host.models.network import Network

_NO_CLASSIFIER = "no output of the reference is a row of scores, a probability or a class's number"


@dataclass
class Plan:
    """What a board is to run, and what it will be judged by."""

    reference: Reference
    is_known: Callable[[str], object]  # whether the reference has a value of some name
    options: Options
    samples: list[_samples.Sample]
    places: list[str]  # each sample's file or line, if it has one
    validation: Validation
    classifier: Classifier
    criteria: Criteria
    values_count: bool  # whether outputs must agree in value, and not only in class
    notes: list[tuple[str, str]]  # rows for the report
    replaced_outputs: Sequence[str] = ()  # those in whose place the script returns a class

    def fitted_to(self, results: Sequence[Value]) -> Plan:
        """This plan; or one for classes, if the board's first results are a class where scores are due."""
        expected, batch = self.validation.expected, self.classifier.batch
        scores = class_output(expected, batch)
        is_class = len(results) == 1 and _is_plain_integers(results[0], count=batch)
        fits_an_output = any(value.stored.size == batch for value in expected.values())
        if scores is None or not is_class or fits_an_output:
            return self
        reference = TopClassReference(self.reference, self.is_known, scores.name, batch)
        index = ClassOutput(reference.name, count=scores.count, width=1, holds_index=True)
        return replace(
            self,
            reference=reference,
            validation=Validation(reference, self.options, inputs_of(reference, self.samples[0])),
            classifier=replace(self.classifier, is_certain=True, output=index),
            replaced_outputs=self.reference.outputs,
        )


@dataclass
class _TestSet:
    """A reference, and samples that fit it."""

    reference: Reference
    is_known: Callable[[str], object]
    network: Network | None  # if the reference is a model
    dataset: Dataset
    samples: _samples.Samples


def _is_plain_integers(value: Value, count: int) -> bool:
    return value.integer and not value.quantized and value.stored.size == count


def inputs_of(reference: Reference, sample: _samples.Sample) -> Run:
    return {spec.name: from_spec(array, spec) for spec, array in zip(reference.inputs, sample)}


def _named(source: object) -> contextlib.AbstractContextManager[None]:
    """A test may give an array in place of a file, and that has no name."""
    return naming(source) if isinstance(source, str) else contextlib.nullcontext()


def _check_tolerances(options: Options, is_known: Callable[[str], object]) -> None:
    if unknown := [name for name in options.names() if not is_known(name)]:
        raise ValueError(f"a tolerance is set for {listing(unknown)}, but the reference has no such value")


def _with_model(args: argparse.Namespace) -> _TestSet:
    network = open_network(args.reference)
    dataset = read_dataset(args.inputs)
    with _named(args.inputs):
        samples = _samples.for_model(dataset, network)
    return _TestSet(ModelReference(network), network.find, network, dataset, samples)


def _with_function(args: argparse.Namespace, dataset: Dataset, predict: function.Function) -> _TestSet:
    """The function runs on every sample now, so that an exception in it costs no time on the board."""
    with _named(args.inputs):
        samples = _samples.for_function(dataset, function.parameter_names(predict))
    reference = function.FunctionReference(predict, samples.values[0], has_state=args.state == KEEP)
    names = {spec.name for spec in reference.inputs}
    progress = Progress("validate")
    progress.stage("running the reference")
    try:
        for index, sample in enumerate(samples.values):
            progress.count(index, len(samples.values))
            names.update(reference.evaluate({index: inputs_of(reference, sample)})[index])
    finally:
        progress.stage("")
    return _TestSet(reference, lambda name: name in names, None, dataset, samples)


def _for_outputs(options: Options, reference: Reference) -> Options:
    """A tolerance for an output holds under any of its names, such as `output` or `op8`."""
    outputs = {reference.meaning(name): name for name in reference.outputs}

    def extended(terms: Mapping[str | None, float]) -> dict[str | None, float]:
        found = dict(terms)
        for name, term in terms.items():
            if name is not None and reference.meaning(name) in outputs:
                found[outputs[reference.meaning(name)]] = term
        return found

    return replace(
        options, atol=extended(options.atol), rtol=extended(options.rtol), steps=extended(options.steps)
    )


def _batch(sample: _samples.Sample, network: Network | None) -> int:
    """How many answers a sample gets: more than one if it fills an open first axis."""
    is_open = network is not None and network.inputs[0].open_batch and sample[0].ndim > 1
    return len(sample[0]) if is_open else 1


def _classifier(
    args: argparse.Namespace, test_set: _TestSet, validation: Validation
) -> tuple[Classifier, str | None]:
    """What will tell the classes; and why the labels that came with the samples are of no use, if so."""
    criteria, network = criteria_of(args), test_set.network
    batch = _batch(test_set.samples.values[0], network)
    answers = len(test_set.samples.values) * batch
    output = class_output(validation.expected, batch)
    own = output.fitting(network.classes) if network and output else None
    if output is None and (criteria.are_on_classes or args.labels is not None):
        raise ValueError(f"labels, agreement and accuracy are for a classifier, and {_NO_CLASSIFIER}")

    labels = test_set.dataset.labels if args.labels is None else read_labels(args.labels, answers)
    if labels is None and criteria.max_accuracy_drop is not None:
        raise ValueError("--max-accuracy-drop needs labels: give --labels")
    unused = None
    if labels is not None:
        try:
            with _named(args.inputs if args.labels is None else args.labels):
                if output is None or len(labels.values) != answers:
                    raise ValueError("the reference does not give one class for each sample")
                _labels.readings(labels, own, output.count)
        except ValueError as error:
            # An autoencoder's folders and a regression's targets are no classes, but values still count.
            if own or args.labels is not None or criteria.max_accuracy_drop is not None:
                raise
            labels, unused = None, str(error)
    is_classifier = network is not None and bool(own or ends_in_softmax(network))
    is_certain = is_classifier or labels is not None or criteria.are_on_classes
    return Classifier(batch, own, is_certain, labels), unused


def _plan(args: argparse.Namespace, test_set: _TestSet) -> Plan:
    options, criteria = options_of(args), criteria_of(args)
    reference, dataset, samples = test_set.reference, test_set.dataset, test_set.samples
    _check_tolerances(options, test_set.is_known)
    options = _for_outputs(options, reference)
    validation = Validation(reference, options, inputs_of(reference, samples.values[0]))
    classifier, unused = _classifier(args, test_set, validation)
    notes = [("Input", conversion) for conversion in samples.conversions]
    if dataset.left_out:
        notes.append(("Left out", listing(dataset.left_out)))
    if unused:
        notes.append(("Labels", f"not used. {unused}"))
    has_tolerances = bool(options.atol or options.rtol or options.steps)
    return Plan(
        reference=reference,
        is_known=test_set.is_known,
        options=options,
        samples=samples.values,
        places=dataset.places,
        validation=validation,
        classifier=classifier,
        criteria=criteria,
        values_count=has_tolerances or not criteria.are_on_classes,
        notes=notes,
    )


@contextlib.contextmanager
def prepare(args: argparse.Namespace) -> Iterator[Plan]:
    """The plan for these arguments. A test may give a function and arrays in place of their files."""
    if callable(args.reference):
        yield _plan(args, _with_function(args, read_dataset(args.inputs), args.reference))
    elif source := python_reference(args.reference):
        dataset = read_dataset(args.inputs)  # first, since training code may take long to import
        with function.imported(*source) as predict:
            yield _plan(args, _with_function(args, dataset, predict))
    else:
        yield _plan(args, _with_model(args))
