"""predict.py with a planted fault: it scales pixels to 0..1, and the model was trained on -1..1."""

from predict import net
from predict import predict as predict

net.scale, net.offset = 1 / 16, 0
