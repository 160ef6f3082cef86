"""Write torchvision's detectors, with their suppression, as ONNX files, each with one image beside it.

    pip install torch torchvision onnx onnxscript
    python tests/benchmarks/detectors.py FOLDER [NAME ...]

Their weights are seeded, with batch norms that are calibrated and class scores that are spread as trained ones are:
most are near 0, and some tens of boxes pass the threshold.
"""

import sys
from pathlib import Path

import numpy as np
import torch
import torchvision
from torchvision.models import detection

SEEDED = {"weights": None, "weights_backbone": None}


class OneStage(torch.nn.Module):
    """As single-stage detectors are exported end to end: 8,400 boxes in 80 classes, a threshold, and suppression."""

    def __init__(self):
        super().__init__()
        body = torchvision.models.resnet18()
        self.stem = torch.nn.Sequential(body.conv1, body.bn1, body.relu, body.maxpool, body.layer1)
        self.stages = torch.nn.ModuleList([body.layer2, body.layer3, body.layer4])
        self.heads = torch.nn.ModuleList([torch.nn.Conv2d(each, 84, 1) for each in (128, 256, 512)])

    def forward(self, images):
        x, boxes, scores = self.stem(images[0][None]), [], []
        for stage, head, stride in zip(self.stages, self.heads, (8, 16, 32), strict=True):
            x = stage(x)
            rows, columns = torch.meshgrid(*(torch.arange(640 // stride),) * 2, indexing="ij")
            centres, y = torch.stack([columns, rows], -1).reshape(-1, 2) + 0.5, head(x)[0].flatten(1).T
            boxes.append(torch.cat([centres - 3 * y[:, :2].exp(), centres + 3 * y[:, 2:4].exp()], 1) * stride)
            scores.append((3 * y[:, 4:] - 9).sigmoid())
        best, labels = torch.cat(scores).max(1)
        boxes, labels, best = (each[best > 0.25] for each in (torch.cat(boxes), labels, best))
        kept = torchvision.ops.batched_nms(boxes, best, labels, 0.45)[:300]
        return [{"boxes": boxes[kept], "labels": labels[kept], "scores": best[kept]}]


SMALL = {"min_size": 320, "max_size": 480, "num_classes": 21, **SEEDED}
DETECTORS = {
    "detector": (OneStage, (640, 640)),
    "ssdlite": (
        lambda: detection.ssdlite320_mobilenet_v3_large(num_classes=21, score_thresh=0.15, **SEEDED),
        (320, 320),
    ),
    "retinanet": (lambda: detection.retinanet_resnet50_fpn(score_thresh=0.011, **SMALL), (300, 400)),
    "faster_rcnn": (
        lambda: detection.fasterrcnn_mobilenet_v3_large_320_fpn(box_score_thresh=0.05, **SMALL),
        (300, 400),
    ),
    "mask_rcnn": (
        lambda: detection.maskrcnn_resnet50_fpn(rpn_post_nms_top_n_test=100, box_detections_per_img=10, **SMALL),
        (300, 400),
    ),
}


def write(name, folder):
    torch.manual_seed(0)
    make, size = DETECTORS[name]
    model, image = make().eval(), torch.rand(3, *size)
    norms = [each for each in model.modules() if isinstance(each, torch.nn.BatchNorm2d)]
    with torch.no_grad():
        for norm in norms:
            norm.train().momentum = 1.0
        model([image] if name != "ssdlite" else [image, torch.rand(3, *size)])
        outputs = list(model.eval()([image])[0])
        is_open = size[0] != size[1]
        axes = {each: {0: "found"} for each in outputs} | ({"image": {1: "height", 2: "width"}} if is_open else {})
        settings = {"input_names": ["image"], "output_names": outputs, "dynamic_axes": axes, "opset_version": 17}
        torch.onnx.export(model, ([image],), folder / f"{name}.onnx", dynamo=False, **settings)
    np.savez(folder / f"{name}.npz", image=image.numpy())


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or DETECTORS:
        write(name, folder)
