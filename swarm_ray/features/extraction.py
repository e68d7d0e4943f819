"""The costly work on each row. It sees no label and no other row, so it can precede any split."""

import unicodedata
from collections import Counter
from dataclasses import replace

from swarm_ray.config.data import DataOptions
from swarm_ray.data import Dataset
from swarm_ray.features.analyzer import Analyzer
from swarm_ray.features.counts import count_terms
from swarm_ray.features.textures import MapTasks, describe_pictures


def extract(dataset: Dataset, options: DataOptions, map_tasks: MapTasks | None = None) -> Dataset:
    """Counts terms and describes pictures. `map_tasks(function, items)` spreads the pictures."""
    made, notes = dict(dataset.extracted), list(dataset.notes)
    if dataset.schema.kind == "table":
        return dataset
    for name, role in dataset.schema.features.items():
        if name in made or name not in dataset.cells:
            continue
        cells = dataset.cells[name]
        if role == "image":
            made[name] = describe_pictures(cells, options.images, map_tasks)
        elif role == "text":
            analyzer = Analyzer.from_options(options)
            made[name] = count_terms(cells, analyzer)
            if analyzer.language == "english" and (script := _other_script(cells.values)):
                notes.append(
                    f"The text is mostly in {script} script, so its words are kept as they are; "
                    "--language adds that language's spelling rules and stemming."
                )
    return replace(dataset, extracted=made, notes=list(dict.fromkeys(notes)))


def _other_script(texts: list[str]) -> str | None:
    letters = filter(str.isalpha, "".join(text[:50] for text in texts[:100]))
    scripts = Counter(unicodedata.name(letter, "LATIN").split()[0] for letter in letters)
    script = max(scripts, key=scripts.__getitem__, default="LATIN")
    return None if script == "LATIN" else script.replace("CJK", "Chinese").title()
