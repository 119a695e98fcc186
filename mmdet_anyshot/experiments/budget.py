"""With this much labelling time, tags or boxes? (UniT, section 5.3)"""

from collections.abc import Sequence
from pathlib import Path

from mmdet_anyshot.errors import AnyShotError
from mmdet_anyshot.evaluation.intervals import Estimate
from mmdet_anyshot.experiments.sweep import Sweep


def budget_sweep(
    config: str | Path,
    budget: float,
    tag_shares: Sequence[float],
    seeds: int,
    tags_per_box: float = 7,
) -> Sweep:
    """A column for each way to spend ``budget``: the time of that many boxes a novel class.

    Boxes are rounded down, and the time that this leaves goes to tags.
    """
    if not all(0 <= share <= 1 for share in tag_shares):
        raise AnyShotError(f'The shares for tags are {list(tag_shares)}; each must be from 0 to 1.')
    if tags_per_box <= 0 or budget * tags_per_box < 1:
        raise AnyShotError('The budget does not pay for one tag of each novel class. Raise it.')
    columns = {}
    for share in tag_shares:
        boxes = int(round(budget * (1 - share), 6))
        tags = int(round((budget - boxes) * tags_per_box, 6))
        columns[f'{tags} tags, {boxes} boxes'] = {
            'train_dataloader.dataset.tag_budget': tags,
            'train_dataloader.dataset.shots': boxes,
            'finetune.shots': boxes,
        }
    return Sweep(
        rows={Path(config).stem: {'config': str(config)}},
        columns=columns,
        seeds=range(seeds),
        seed_keys=(
            'train_dataloader.dataset.tag_seed',
            'train_dataloader.dataset.shot_seed',
            'finetune.seed',
        ),
    )


def advice(cells: Sequence[dict], figure: str) -> str:
    """Which mix scored best, and whether the seeds can tell it from the next."""
    scores = {cell['column']: [run[figure] for run in cell['runs']] for cell in cells}
    best, *others = sorted(scores, key=lambda mix: -Estimate.of(scores[mix]).mean)
    answer = f'Best for each novel class: {best} ({figure} {Estimate.of(scores[best])}).'
    if not others:
        return answer
    lead = Estimate.of([a - b for a, b in zip(scores[best], scores[others[0]], strict=True)])
    clear = lead.margin is not None and lead.mean > lead.margin
    verdict = 'which is beyond noise' if clear else 'which these seeds cannot tell from noise'
    return f'{answer} It leads {others[0]} by {lead}, {verdict}.'
