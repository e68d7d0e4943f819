"""The methods paragraph of a paper, from a run's own settings."""

from collections.abc import Iterator

from swarm_ray.config import Settings
from swarm_ray.config.learners import LEARNERS
from swarm_ray.errors import counted
from swarm_ray.procedure.result import Result
from swarm_ray.report.metrics import Metric
from swarm_ray.report.models import learner_name, model_name
from swarm_ray.report.verdict import Summary, verdict
from swarm_ray.report.wording import target_name, wording

_ALGORITHMS = {
    "guided": "a search that starts from feature rankings and refines the best subset stepwise",
    "pso-la": "binary particle swarm optimisation with learning automata (PSO-LA)",
    "iagm": "the island algorithm with Gaussian mutation (IAGM)",
    "ia": "the island algorithm",
    "pso": "binary particle swarm optimisation",
    "nbpso": "the NBPSO variant of binary particle swarm optimisation",
    "ga": "a genetic algorithm",
}


def methods_paragraph(run: Result) -> str:
    result, settings = run.summary, run.settings
    parts = _data(result, settings), _search(run), _model(result, settings)
    sentences = [sentence for part in parts for sentence in part]
    return " ".join([*sentences, *_assessment(run), *_relevance(result, settings)])


def _data(result: Summary, settings: Settings) -> Iterator[str]:
    data = result["data"]
    yield (
        f"The data had {data['rows']:,} rows and {data['features']:,} candidate features, "
        f"with {wording(result).target} in {target_name(result)}."
    )
    if data["kind"] == "text":
        terms = settings.terms
        unit = "single words" if terms.ngrams == 1 else f"runs of up to {terms.ngrams} words"
        yield (
            f"Text was encoded as the tf-idf weights of {unit} that occur in at least "
            f"{terms.min_documents} documents, {'with' if terms.stem else 'without'} stemming"
            f"{' and without stop words' * terms.stop_words}."
        )
    if settings.exposure:
        yield f"The target was a rate for each unit of '{settings.exposure}', weighted by it."
    if settings.event:
        yield f"The column '{settings.event}' told events from censored rows."
    if settings.time:
        yield f"Rows were ordered in time by '{settings.time}'."
    if settings.group:
        yield f"Rows were grouped by '{settings.group}'."
    if settings.weight:
        yield f"Rows were weighted by '{settings.weight}'."


def _search(run: Result) -> Iterator[str]:
    result, settings = run.summary, run.settings
    search, n_rows = result["search"], result["data"]["rows"]
    algorithm = search["algorithm"]
    how = _ALGORITHMS.get(algorithm) or f"the algorithm {algorithm.rpartition(':')[2]}"
    if algorithm == "guided" and "cost" in result and not result["plan"]["trials"]:
        how = "forward selection by gain for the money, and a population that improved on it"
    yield (
        f"Features were selected with swarm-ray {result['versions']['swarm-ray']} "
        f"(seed {search['seed']}) by {how}."
    )
    name, metric = search["classifier"]["name"], Metric(search["scoring"]).name
    if algorithm == "guided":
        metric = f"{_criterion(run)}, with a charge for size"
    limit = f" of at most {settings.max_features:,} features" if settings.max_features else ""
    limit += "" if settings.budget is None else f" within a budget of {settings.budget:g}"
    sample = f" on a sample of {search['rows']:,} rows" if search["rows"] < n_rows else ""
    yield (
        f"It scored {search['evaluations']:,} subsets{limit} by {len(search['fold_scores'])}-fold "
        f"cross-validation of {learner_name(name, result)}{sample} (criterion: {metric}), "
        f"and chose {len(result['selected']):,} of the features."
    )
    if settings.keep:
        yield f"Every subset had to include {', '.join(settings.keep)}."
    for verb, names in (("fall", settings.increasing), ("rise", settings.decreasing)):
        if names:
            yield f"The prediction could not {verb} with a rise in {', '.join(names)}."


def _criterion(run: Result) -> str:
    """What the guided search went by: the score, a steadier criterion, or a mix of the two."""
    score, share = Metric(run.summary["search"]["scoring"]).name, run.score_weight
    steady = "each row's confidence in its true class"
    steady = wording(run.summary).loss if run.is_smoothed_by_loss else steady
    if share in (0, 1):
        return score if share else steady
    return f"{score} with a weight of {share:.2g}, and {steady} with {1 - share:.2g}"


def _model(result: Summary, settings: Settings) -> Iterator[str]:
    model = result["model"]
    parameters, name = model["parameters"], model_name(result, most_members=len(LEARNERS))
    if model["name"] not in LEARNERS:
        name = " ".join(parameters["estimator"].split())
    elif "members" not in parameters:
        own = (f"{key} = {value}" for key, value in parameters.items() if value is not None)
        name += f" ({', '.join(own)})"
    yield f"The final model, fitted on {model['rows']:,} rows, was {name}."
    if result["data"].get("loss", "squared") != "squared" and _takes_any_loss(model):
        yield f"It was fitted to the {wording(result).loss}."
    if candidates := parameters.get("candidates"):
        yield (
            f"It was chosen from {counted(len(candidates), 'candidate')} by "
            f"cross-validated {wording(result).loss}, and calibrated on out-of-fold predictions."
        )
    if asked := settings.min_recall or settings.min_precision:
        yield (
            "Its decision threshold was set on out-of-fold predictions for a "
            f"{'recall' if settings.min_recall else 'precision'} of {asked:g}."
        )


def _takes_any_loss(model: Summary) -> bool:
    return model["name"] in LEARNERS and LEARNERS[model["name"]].any_loss


def _assessment(run: Result) -> Iterator[str]:
    result, held_out = run.summary, run.summary["held_out"]
    yield f"Rows were split as follows: {result['split']['reason']}."
    if held_out is None or run.evidence is None:
        yield "Performance was not estimated on held-out rows."
        return
    rows, repeated = f"{held_out['rows']:,} rows", "encoding, selection and model fitting"
    if held_out["method"] == "test-file":
        yield f"The final model was tested on a separate set of {rows}."
    elif held_out["method"] == "holdout":
        yield f"Performance was estimated on {rows} held out from a repeat of the {repeated}."
    else:
        rounds = round(len(run.evidence.rows) / held_out["rows"])
        yield (
            f"Performance was estimated by nested cross-validation, with {repeated} repeated in "
            f"each of {held_out['splits']} outer folds{f' ({rounds} rounds)' * (rounds > 1)}."
        )
    metric, baselines = Metric(held_out["metric"]), held_out["baselines"]
    ranking = "information gain" if run.curve_rows.problem.matrix.is_sparse else "an F-test"
    if result["data"]["task"] == "survival":
        ranking += " of the martingale residuals"
    rival = "features for the same money" if "cost" in result else "as many features"
    yield (
        f"The held-out {metric.name} was {metric.show(held_out['value'])} "
        f"(95% jackknife interval {metric.span(held_out['value_interval'])}), against "
        f"{metric.show(baselines['all_features']['value'])} with all features and "
        f"{metric.show(baselines['filter']['value'])} with {rival} ranked by {ranking}."
    )
    if (judged := verdict(result)) and judged.tone == "warning":
        yield str(judged)
    if count := held_out.get("permutations", {}).get("count"):
        yield (
            f"A permutation test repeated the whole procedure on {count:,} shuffled targets "
            f"(p = {held_out['p_value']:.2g})."
        )


def _relevance(result: Summary, settings: Settings) -> Iterator[str]:
    if (relevant := result.get("relevant")) is not None:
        yield (
            "Permutation tests of each feature, with the Benjamini-Hochberg correction at a false "
            f"discovery rate of {settings.false_discovery_rate:g}, found {len(relevant):,} "
            "to be relevant."
        )
