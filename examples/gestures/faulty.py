"""board.py with a planted fault: it forgets the square root, so its deviation is the variance."""

import board
from board import predict as predict

board.deviation = board.variance
