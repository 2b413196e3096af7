// Returns what a reader could not read on the open page, with every fold opened.
() => {
  const LEAST_PIXELS = 10.5;
  const faults = [];
  const shown = selector =>
    [...document.querySelectorAll(selector)].filter(each => each.getClientRects().length);

  if (document.querySelector(".lead p").getBoundingClientRect().bottom > innerHeight)
    faults.push("the finding is not on the first screen");
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is too wide");
  for (const table of shown("table"))
    if (table.offsetWidth > table.parentNode.clientWidth + 1)
      faults.push(`a table is cut off: ${table.rows[0].innerText}`);

  for (const words of shown("p, li, th, td, span, small, figcaption, text")) {
    const onScreen = words.getScreenCTM?.();
    const scale = onScreen ? Math.hypot(onScreen.a, onScreen.b) : 1;
    if (parseFloat(getComputedStyle(words).fontSize) * scale < LEAST_PIXELS)
      faults.push(`${words.textContent} is too small`);
  }

  for (const chart of shown(".chart svg")) {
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
