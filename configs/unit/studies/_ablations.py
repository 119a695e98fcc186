# The options of UniT's ablations. At k = 0 they all run on one checkpoint.
terms, similarity = 'model.roi_head.bbox_head.terms', 'model.roi_head.bbox_head.similarity.type'
class_transfer = {terms: ['residual', 'class_transfer']}
box_ablations = {
    'weak only': {terms: []},
    'uniform transfer': {**class_transfer, similarity: 'UniformSimilarity'},
    'lingual': {**class_transfer, similarity: 'LingualSimilarity'},
    'lingual and visual': class_transfer,
    'with box transfer': {},
}
filled = {'model.roi_head.mask_head.novel_masks': 'box'}
mask_ablations = {title: {**options, **filled} for title, options in box_ablations.items()}
mask_ablations['with mask transfer'] = {}
