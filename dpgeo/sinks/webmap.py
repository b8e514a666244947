"""The interactive map."""


def render(product):
    return '<meta name="generator" content="dpgeo">'
