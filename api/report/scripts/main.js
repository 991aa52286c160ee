// Draw the summary charts, then decode the tracks and start the track browser.

async function initializePage() {
  document.querySelectorAll(".scroller").forEach(observeOverflow);
  const charts = JSON.parse(getElement("chart-data").textContent);
  for (const chart of charts) new ChartFigure(getElement(`chart-${chart.name}`)).show(chart);
  const dataset = await Dataset.decode(JSON.parse(getElement("track-data").textContent));
  const trackBrowser = new TrackBrowser(dataset);
  getElement("tracks").removeAttribute("aria-busy");
  return trackBrowser;
}

window.pageReady = initializePage(); // a promise for scripts that drive the page
