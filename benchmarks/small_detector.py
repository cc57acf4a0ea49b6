"""A real detector that trains in under a minute on one core: a frozen ResNet-18 under a small head that finds centres.

Needs torch, safetensors and huggingface_hub. A image of any size is stretched to 256 by 256.
"""

import numpy as np
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

SIDE, STRIDE, WIDTH = 256, 8, 48
CELLS = SIDE // STRIDE
WEIGHTS = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
MEAN, SPREAD = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1), torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


def layer(x, conv, norm, stride=1):
    kernel = WEIGHTS[f"{conv}.weight"]
    x = F.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
    return F.batch_norm(x, *(WEIGHTS[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")))


def stage(x, name, stride):
    for block, step in ((f"{name}.0", stride), (f"{name}.1", 1)):
        skip = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", step) if step > 1 else x
        x = (
            layer(layer(x, f"{block}.conv1", f"{block}.bn1", step).relu(), f"{block}.conv2", f"{block}.bn2") + skip
        ).relu()
    return x


@torch.no_grad()
def features(image):
    x = torch.from_numpy(np.array(image.convert("RGB").resize((SIDE, SIDE)))).permute(2, 0, 1) / 255
    x = F.max_pool2d(layer(((x - MEAN) / SPREAD)[None], "conv1", "bn1", 2).relu(), 3, 2, 1)
    fine = stage(stage(x, "layer1", 1), "layer2", 2)
    return fine[0].half(), stage(fine, "layer3", 2)[0].half()


def targets(boxes, labels, classes):
    """A peak at each centre, and near it the distances to the box's sides."""
    heat, sides, weight = torch.zeros(classes, CELLS, CELLS), torch.ones(4, CELLS, CELLS), torch.zeros(CELLS, CELLS)
    y, x = torch.meshgrid(torch.arange(CELLS) + 0.5, torch.arange(CELLS) + 0.5, indexing="ij")
    for box, label in sorted(
        zip(np.reshape(boxes, (-1, 4)) / STRIDE, labels, strict=False), key=lambda pair: -np.prod(pair[0][2:] - pair[0][:2])
    ):
        x1, y1, x2, y2 = map(float, box)
        cx, cy = (min(int(middle), CELLS - 1) + 0.5 for middle in ((x1 + x2) / 2, (y1 + y2) / 2))
        peak = torch.exp(-(((x - cx) / max((x2 - x1) / 8, 0.5)) ** 2 + ((y - cy) / max((y2 - y1) / 8, 0.5)) ** 2) / 2)
        heat[label] = torch.maximum(heat[label], peak)
        near = peak > 0.3
        sides[:, near], weight[near] = (
            torch.stack([x - x1, y - y1, x2 - x, y2 - y]).clamp(min=0.1)[:, near],
            peak[near] / peak[near].sum(),
        )
    return heat, sides, weight


class Detector(nn.Module):
    def __init__(self, names):
        super().__init__()
        self.names = names
        self.fine = nn.Conv2d(128, WIDTH, 1)
        self.coarse = nn.Sequential(
            nn.Conv2d(256, WIDTH, 1), nn.BatchNorm2d(WIDTH), nn.ReLU(), nn.Conv2d(WIDTH, WIDTH, 3, padding=1)
        )
        self.out = nn.Sequential(
            nn.BatchNorm2d(WIDTH),
            nn.ReLU(),
            nn.Conv2d(WIDTH, WIDTH, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(WIDTH, len(names) + 4, 1),
        )
        self.out[-1].bias.data = torch.tensor([-4.0] * len(names) + [1.0] * 4)

    def raw(self, batch):
        fine, coarse = (torch.stack(part).float() for part in zip(*batch, strict=False))
        out = self.out(self.fine(fine) + F.interpolate(self.coarse(coarse), scale_factor=2, mode="bilinear"))
        return out[:, :-4], out[:, -4:].clamp(max=4).exp()

    def fit(self, examples, rng, steps=700):
        """`examples` are pairs of `features` and `targets`."""
        optimizer = torch.optim.AdamW(self.parameters(), weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=steps)
        for _ in range(steps):
            inputs, wanted = zip(*(examples[i] for i in rng.choice(len(examples), 8, replace=False)), strict=False)
            (logits, sides), (heat, true_sides, weight) = self.raw(inputs), map(torch.stack, zip(*wanted, strict=False))
            p, centre = logits.sigmoid(), heat == 1
            focal = torch.where(
                centre, -((1 - p) ** 2) * F.logsigmoid(logits), -((1 - heat) ** 4) * p**2 * F.logsigmoid(-logits)
            )
            placing = ((sides.log() - true_sides.log()).abs().mean(1) * weight).sum()
            optimizer.zero_grad()
            ((focal.sum() + 3 * placing) / centre.sum().clamp(min=1)).backward()
            optimizer.step()
            schedule.step()
        return self.eval()

    @torch.no_grad()
    def detect(self, image_features, size=(SIDE, SIDE)):
        logits, sides = (part[0] for part in self.raw([image_features]))
        scores, places = (logits.sigmoid() * (logits == F.max_pool2d(logits, 3, 1, 1))).flatten().topk(30)
        label, y, x = torch.unravel_index(places[scores > 0.02], logits.shape)
        boxes = torch.stack([x, y, x, y], 1) + 0.5 + sides[:, y, x].T * torch.tensor([-1, -1, 1, 1])
        return {
            "boxes": (boxes.clamp(0, CELLS) / CELLS).numpy() * np.tile(size, 2),
            "labels": [self.names[i] for i in label],
            "scores": scores[scores > 0.02].numpy(),
        }

    def forward(self, images):
        """A dict of boxes, labels and scores for each Pillow image."""
        return [self.detect(features(image), image.size) for image in images]
