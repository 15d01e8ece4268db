"""The peer for starting up: a Panel app with one HoloViews plot."""

import holoviews as hv
import panel as pn

hv.extension("bokeh")
hv.renderer("bokeh").webgl = False
pn.panel(hv.Curve([1, 3, 2])).servable()
