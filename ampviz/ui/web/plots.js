// Put each frame's data into the Bokeh plots, which were rendered once.

function connectPlots(root, model, onPick) {
  const elements = model.get_child("plots")
  const figures = [...root.querySelectorAll("figure")].map((card, i) => {
    const plot = model.plots[i]
    card.querySelector(".plot").append(elements[i])
    if (card.dataset.click) {
      plot.on_event("tap", ({x, y}) => onPick(card.dataset.click.split(" "), [x, y]))
    }
    return {card, plot, sizes: new Map()}
  })

  function draw(updates) {
    root.querySelector(".figures").style.setProperty("--count", Object.keys(updates).length)
    for (const {card, plot} of figures) {
      const update = updates[card.dataset.figure]
      card.hidden = !update
      if (!update) continue
      card.querySelector("h2").textContent = card.querySelector(".plot").ariaLabel = update.title
      for (const entry of card.querySelectorAll("[data-layer]")) {
        entry.hidden = !update.shown.includes(entry.dataset.layer)
      }
      for (const [axis, range, {label, start, end}] of [
        [plot.below[0], plot.x_range, update.x],
        [plot.left[0], plot.y_range, update.y],
      ]) {
        axis.axis_label = label
        range.setv({start, end})
      }
      plot.renderers.forEach(({data_source}, i) => {
        if (data_source.get_length() || Object.values(update.data[i])[0].length) {
          data_source.data = update.data[i]
        }
      })
    }
  }

  // A canvas does not inherit CSS, so hand it the page's colours and size.
  function restyle(dark, scale) {
    const [ink, rule] = dark ? ["#c4c8cf", "#5c626c"] : ["#444a53", "#b4b9c1"]
    const font = "system-ui, sans-serif"
    for (const {plot, sizes} of figures) {
      for (const axis of [plot.below[0], plot.left[0]]) {
        axis.setv({
          axis_line_color: rule, major_tick_line_color: rule,
          axis_label_text_color: ink, major_label_text_color: ink,
          axis_label_text_font: font, major_label_text_font: font,
          axis_label_text_font_size: `${13 * scale}px`, major_label_text_font_size: `${12 * scale}px`,
        })
      }
      for (const {glyph} of plot.renderers) {
        const property = "size" in glyph ? "size" : "line_width"
        if (!(property in glyph)) continue
        if (!sizes.has(glyph)) sizes.set(glyph, glyph[property].value ?? glyph[property])
        glyph[property] = sizes.get(glyph) * scale
      }
    }
  }

  return {draw, restyle}
}
