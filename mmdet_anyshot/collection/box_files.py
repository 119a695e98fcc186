"""Boxes in any of the formats that labelling tools use."""

from collections.abc import Mapping
from pathlib import Path

from mmdet_anyshot.classes.names import quoted
from mmdet_anyshot.collection.box_reader import BoxReader
from mmdet_anyshot.collection.coco import read_coco, write_coco
from mmdet_anyshot.collection.labels import Labels
from mmdet_anyshot.collection.photos import files_in
from mmdet_anyshot.collection.voc import read_voc, write_voc
from mmdet_anyshot.collection.yolo import read_yolo, write_yolo, yolo_names
from mmdet_anyshot.errors import AnyShotError

WRITERS = {'coco': write_coco, 'yolo': write_yolo, 'voc': write_voc}


def read_boxes(place: Path, photos: Mapping[str, Path], labels: Labels) -> None:
    """A COCO file, or a folder with VOC or YOLO files, one for each photo."""
    if not place.exists():
        raise AnyShotError(f'{place} does not exist. Give a COCO file, or a folder of box files.')
    reader, folder = BoxReader(photos, labels), place if place.is_dir() else place.parent
    files = files_in(place, {'.json', '.xml', '.txt'}) if place.is_dir() else [place]
    stems = {path: path.relative_to(folder).with_suffix('').as_posix() for path in files}
    xml, txt, coco = (
        [p for p in files if p.suffix.lower() == s] for s in ('.xml', '.txt', '.json')
    )
    txt = [path for path in txt if reader.index.find(stems[path], str(path))]  # not lists or notes
    if xml and txt:
        raise AnyShotError(f'{place} holds both VOC and YOLO boxes. Give a folder with one kind.')
    if len(coco) > 1 and not xml + txt:
        raise AnyShotError(f'{place} holds {quoted(map(str, coco), 3)}. Give one COCO file.')
    for path in xml:
        read_voc(reader, path, stems[path])
    names = yolo_names(folder) if txt else {}
    for path in txt:
        read_yolo(reader, path, stems[path], names)
    for path in () if xml + txt else coco:
        read_coco(reader, path)
    if not labels.boxes:
        raise AnyShotError(
            f'{place} has no COCO, VOC or YOLO boxes for these photos, such as '
            f'{next(iter(photos))!r}. {next(iter(labels.problems.values()), "")}'
        )
    for photo, boxes in labels.boxes.items():
        labels.boxes[photo] = list(dict.fromkeys(boxes))
