// Returns what a reader could not read on the open page, with every fold opened.
async () => {
  const LEAST_PIXELS = 10.5;
  const faults = [];
  const shown = selector =>
    [...document.querySelectorAll(selector)].filter(each => each.checkVisibility());

  if (document.querySelector(".lead p").getBoundingClientRect().bottom + scrollY > innerHeight)
    faults.push("the finding is not on the first screen");
  // One fold of a kind is enough, and each of a comparison's draws charts.
  for (const fold of document.querySelectorAll("details"))
    fold.open = !(fold.querySelector("figure") && fold.previousElementSibling?.matches("details"));
  const fits = plot => plot.layout?.width == plot.clientWidth;
  while (!shown(".plot").every(fits))
    await new Promise(requestAnimationFrame);

  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is too wide");
  // Long lists and grids scroll in their frames. Other tables must fit.
  for (const table of shown("table:not(.framed > *, .shaded > *)"))
    if (table.offsetWidth > table.parentNode.clientWidth + 1)
      faults.push(`a table is cut off: ${table.rows[0].innerText}`);

  for (const words of shown("p, li, th, td:not(.framed *), span, small, a, button, figcaption, text")) {
    const onScreen = words.getScreenCTM?.();
    const scale = onScreen ? Math.hypot(onScreen.a, onScreen.b) : 1;
    if (parseFloat(getComputedStyle(words).fontSize) * scale < LEAST_PIXELS)
      faults.push(`${words.textContent} is too small`);
  }

  for (const chart of shown(".chart svg, .plot:has(svg)")) {
    const frame = chart.getBoundingClientRect();
    const labels = [...chart.querySelectorAll("text")]
      .map(text => [text.textContent, text.getBoundingClientRect()])
      .filter(([, box]) => box.width);
    labels.forEach(([name, a], place) => {
      const outside = [frame.left - a.left, a.right - frame.right, frame.top - a.top, a.bottom - frame.bottom];
      if (Math.max(...outside) > 1) faults.push(`${name} is cut off`);
      // A line of text is boxed with some room above and below its letters.
      for (const [other, b] of labels.slice(0, place))
        if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0 &&
            Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4)
          faults.push(`${name} covers ${other}`);
    });
  }
  return faults;
}
