"""Slow, obvious twins of the kernels that draw an attacker's knowledge."""


def choose_each(sizes, uniform):
    picks = []
    for size, draws in zip(sizes, uniform, strict=True):
        left = list(range(size))
        picks.append([left.pop(int(draw * len(left))) if left else -1 for draw in draws])
    return picks


def search_each(values, start, stop, wanted):
    runs = zip(start, stop, wanted, strict=True)
    return [low + sum(value < bound for value in values[low:high]) for low, high, bound in runs]
