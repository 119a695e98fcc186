"""Draw scenes, learn base classes from boxes and novel ones from tags, score them and draw them."""

from pathlib import Path

from mmdet_anyshot.apis import load_config, pictures, train
from mmdet_anyshot.cli.common import plain_errors
from mmdet_anyshot.datasets.scenes import write_scenes


@plain_errors()
def main(config: Path) -> None:
    cfg = load_config(config)
    scenes, out = Path(cfg.root), Path(cfg.work_dir, 'pictures')
    write_scenes(scenes, 'train', count=300, seed=0)
    write_scenes(scenes, 'test', count=60, seed=1)
    trained = train(cfg)
    pictures.detections(cfg, trained.checkpoint, sorted((scenes / 'test').iterdir())[:8], out)
    pictures.similarity(cfg, trained.checkpoint, out / 'similarity.png')
    print()
    for group, labels in (('base', 'boxes'), ('novel', 'tags alone')):
        score = trained.metrics[f'coco/{group}/bbox_AP50']
        print(f'{", ".join(cfg.split[group])}: AP50 {score:.1f}, learned from {labels}')
    print(f'Pictures are in {out}.')
