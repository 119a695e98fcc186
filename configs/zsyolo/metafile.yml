Collections:
  - Name: ZS-YOLO
    Paper:
      Title: 'Zero Shot Detection'
    README: configs/zsyolo/README.md

# Measured figures are in docs/results.md. No weights are published.
Models:
  - Name: zsretina_r50-fpn_voc_10-10-1
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsretina_r50-fpn_voc_10-10-1.py
  - Name: zsssd_vgg16_voc_10-10-1
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsssd_vgg16_voc_10-10-1.py
  - Name: zsyolo_darknet19_coco_20-20
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_darknet19_coco_20-20.py
  - Name: zsyolo_darknet19_coco_40-20
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_darknet19_coco_40-20.py
  - Name: zsyolo_darknet19_coco_60-20
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_darknet19_coco_60-20.py
  - Name: zsyolo_darknet19_voc_10-10-1
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_darknet19_voc_10-10-1.py
  - Name: zsyolo_darknet19_voc_10-10-2
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_darknet19_voc_10-10-2.py
  - Name: zsyolo_darknet19_voc_10-10-3
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_darknet19_voc_10-10-3.py
  - Name: zsyolo_darknet19_voc_15-5
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_darknet19_voc_15-5.py
  - Name: zsyolo_darknet19_voc_5-15-1
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_darknet19_voc_5-15-1.py
  - Name: zsyolo_darknet19_voc_5-15-2
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_darknet19_voc_5-15-2.py
  - Name: zsyolo_dinov2_voc07_10-10-1
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_dinov2_voc07_10-10-1.py
  - Name: zsyolo_dinov2_voc07_10-10-1_naming
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_dinov2_voc07_10-10-1_naming.py
  - Name: zsyolo_dinov2_voc07_10-10-1_sentence
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_dinov2_voc07_10-10-1_sentence.py
  - Name: zsyolo_r18_voc07_10-10-1
    In Collection: ZS-YOLO
    Config: configs/zsyolo/zsyolo_r18_voc07_10-10-1.py
