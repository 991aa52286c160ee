// The heading, the charts and the list of estimates for the selected track.

const TRACK_CHART_BUILDERS = {
  "path-figure": buildPathChart,
  "msd-figure": buildMsdChart,
  "time-figure": buildTimeChart,
};

// The segment's estimates with their intervals, followed by those that are not determined and the reason.
function describeEstimates(dataset, segment) {
  const { units } = dataset.getFile(dataset.segments.track[segment]);
  const estimates = [];
  const missingLabels = [];
  for (const name of dataset.parameters) {
    const { label } = dataset.columns[name];
    const [value, low, high] = ["", "_low", "_high"].map((suffix) => dataset.segments[name + suffix]?.[segment] ?? NaN);
    if (!Number.isNaN(value)) estimates.push(`${label} ${formatInterval(value, low, high, units[name])}`);
    else if (dataset.explainMissingEstimate(segment, name).isApplicable) missingLabels.push(label);
  }
  if (missingLabels.length) estimates.push(`no ${missingLabels.join(" or ")}. ${dataset.getMissingReason(segment)}`);
  return estimates.join("; ");
}

function renderSegment(dataset, segment) {
  const { segments } = dataset;
  const mode = dataset.modes[segments.mode[segment]];
  const labels = [`Segment ${dataset.getSegmentNumber(segment)}`, mode.name];
  if (dataset.hasStates) labels.push(dataset.getCategory("state", segments.state[segment]).name);
  labels.push(`frames ${segments.start_frame[segment]}–${segments.end_frame[segment]}`);
  const heading = createElement("b", {}, `${labels.join(", ")}: `);
  const estimates = describeEstimates(dataset, segment) || "no parameters";
  return [createSwatch(mode.color), heading, estimates];
}

class TrackDetails {
  constructor(dataset) {
    this.dataset = dataset;
    this.figures = new Map(Object.keys(TRACK_CHART_BUILDERS).map((id) => [id, new ChartFigure(getElement(id))]));
  }

  show(selection) {
    const { dataset } = this;
    const { track, segment } = selection;
    const trackName = dataset.getTrackName(track);
    const fileName = dataset.getFile(track).name;
    const segmentName = segment === null ? "" : `, segment ${dataset.getSegmentNumber(segment)},`;
    getElement("track-name").textContent = `Track ${trackName}${segmentName} in ${fileName}`;
    // The list below the charts may be out of view, so the selected segment is repeated above them.
    getElement("selected-segment").replaceChildren(...(segment === null ? [] : renderSegment(dataset, segment)));
    for (const [id, figure] of this.figures) {
      const chart = TRACK_CHART_BUILDERS[id](dataset, selection);
      getElement(id).querySelector("h4").textContent = chart.title;
      figure.show({ ...chart, name: `${chart.name} track ${trackName} ${fileName}` });
    }
    const rows = listDisplayedSegments(dataset, selection);
    const items = rows.map((row) =>
      createElement("li", { "aria-current": row === segment }, ...renderSegment(dataset, row)),
    );
    const segmentCount = dataset.tracks.n_segments[track];
    if (rows.length < segmentCount) {
      const note = `The MSD plot and this list show the ${rows.length} longest of ${formatInteger(segmentCount)}.`;
      items.push(createElement("li", { class: "muted" }, note));
    }
    getElement("segment-list").replaceChildren(...items);
  }
}
