"""The peer of ``anyshot detect``, as a command: FOLDER OUT.json DEVICE DTYPE CLASS...

It imports nothing of ours, so it pays only for what it needs. The text is encoded once.
"""

import json
import sys
import timeit
from pathlib import Path

import torch
from PIL import Image
from torchvision.ops import batched_nms, box_convert
from transformers import OwlViTForObjectDetection, OwlViTProcessor

_MODEL = 'google/owlvit-base-patch32'
_PLAIN_NAMES = {
    'aeroplane': 'airplane',
    'diningtable': 'dining table',
    'motorbike': 'motorcycle',
    'pottedplant': 'potted plant',
    'tvmonitor': 'tv monitor',
}
_MIN_SCORE, _NMS_IOU, _MAX_BOXES = 0.005, 0.5, 100


@torch.inference_mode()
def faster_dtype(device: str) -> str:
    """Of float32 and bfloat16, by the best of three passes each."""
    model = OwlViTForObjectDetection.from_pretrained(_MODEL)
    side = model.config.vision_config.image_size

    def seconds(name: str) -> float:
        pixels = torch.randn(1, 3, side, side).to(device, getattr(torch, name))
        embed = model.to(device, pixels.dtype).image_embedder
        return min(timeit.repeat(lambda: embed(pixels)[0].cpu(), repeat=3, number=1))

    return min(('float32', 'bfloat16'), key=seconds)


@torch.inference_mode()
def main(folder: str, out: str, device: str, dtype: str, *classes: str) -> None:
    processor = OwlViTProcessor.from_pretrained(_MODEL)
    model = OwlViTForObjectDetection.from_pretrained(_MODEL).to(device, getattr(torch, dtype))
    prompts = [f'a photo of a {_PLAIN_NAMES.get(name, name)}' for name in classes]
    text = processor(text=prompts, return_tensors='pt').to(device)
    queries = model.owlvit.text_projection(model.owlvit.text_model(**text).pooler_output)[None]
    images: list[dict] = []
    annotations: list[dict] = []
    for number, path in enumerate(sorted(Path(folder).iterdir())):
        image = Image.open(path).convert('RGB')
        pixels = processor(images=image, return_tensors='pt').pixel_values.to(queries)
        grid = model.image_embedder(pixels)[0]
        tokens = grid.flatten(1, 2)
        scores = model.class_predictor(tokens, queries)[0][0].float().sigmoid()
        boxes = box_convert(model.box_predictor(tokens, grid)[0].float(), 'cxcywh', 'xyxy')
        indices, labels = (scores > _MIN_SCORE).nonzero(as_tuple=True)
        boxes = boxes[indices].clamp(0, 1) * boxes.new_tensor(image.size * 2)
        scores = scores[indices, labels]
        kept = batched_nms(boxes, scores, labels, _NMS_IOU)[:_MAX_BOXES]
        found = box_convert(boxes[kept], 'xyxy', 'xywh'), scores[kept], labels[kept]
        images.append(dict(id=number, file_name=path.name, width=image.width, height=image.height))
        annotations += (
            dict(id=0, image_id=number, bbox=box, score=score, category_id=label)
            for box, score, label in zip(*(column.tolist() for column in found), strict=True)
        )
    categories = [dict(id=label, name=name) for label, name in enumerate(classes)]
    content = dict(images=images, annotations=annotations, categories=categories)
    Path(out).write_text(json.dumps(content))


if __name__ == '__main__':
    main(*sys.argv[1:])
