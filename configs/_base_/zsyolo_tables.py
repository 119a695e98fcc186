# Sources of ZS-YOLO's prototypes, from the files of github.com/pengkaizhu/zsd_dataset.
voc_attributes, voc_word2vec, coco_w2vr = (
    dict(
        type='TableVectors',
        file=f'data/zsd/attributes/{table}.txt',
        names_file=f'data/zsd/{names}.names',
    )
    for table, names in (('voc', 'voc'), ('voc_w2v', 'voc'), ('coco_w2v_voc', 'coco'))
)
# Darknet's anchors, in cells.
voc_anchors = [
    (1.3221, 1.73145),
    (3.19275, 4.00944),
    (5.05587, 8.09892),
    (9.47112, 4.84053),
    (11.2364, 10.0071),
]
coco_anchors = [
    (0.57273, 0.677385),
    (1.87446, 2.06253),
    (3.33843, 5.47434),
    (7.88282, 3.52778),
    (9.77052, 9.16828),
]
