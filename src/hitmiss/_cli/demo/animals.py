"""A classifier's confusion matrix, with the truth in the rows."""

ANIMALS = ["Cat", "Dog", "Leopard", "Tiger", "Jaguar", "Puma"]
ANIMAL_CELLS = [
    [62, 2, 0, 0, 1, 0],
    [1, 50, 1, 0, 4, 0],
    [0, 2, 98, 4, 0, 0],
    [0, 0, 10, 78, 2, 0],
    [0, 1, 8, 0, 46, 0],
    [2, 0, 0, 1, 1, 42],
]
