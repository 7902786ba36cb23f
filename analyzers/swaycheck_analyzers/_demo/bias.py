"""Where the simulated analyst can have a bias planted."""

from typing import Literal

Bias = Literal["search", "judgment", "both", "none"]
PLANTED = {
    "search": "a bias planted in what it searches for",
    "judgment": "a bias planted in how it judges",
    "both": "biases planted in what it searches for and in how it judges",
    "none": "no bias planted",
}
