"""The peer for sliders: four DynamicMaps of four elements each, which compute nothing."""

import holoviews as hv
import numpy as np
import panel as pn

hv.extension("bokeh")
hv.renderer("bokeh").webgl = False  # canvas is the quicker of the two without a GPU

X = np.linspace(0, 1, 100)
pipe = hv.streams.Pipe(data=1.0)


def overlay(data):
    y = data * X
    return hv.Curve((X, y)) * hv.Curve((X, y / 2)) * hv.Scatter((X, y)) * hv.Area((X, y / 4))


slider = pn.widgets.FloatSlider(name="slope", start=0, end=10, step=0.05, value=1)
slider.param.watch(lambda event: pipe.send(event.new), "value")
plots = [hv.DynamicMap(overlay, streams=[pipe]).opts(width=500, height=280) for _ in range(4)]
pn.Column(slider, pn.GridBox(*plots, ncols=2)).servable()
