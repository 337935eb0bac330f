// The first page: how full and how well used the cluster is, and what needs attention.

import type { Api } from "../api";
import { h } from "../dom";
import { noNodeHeard } from "../explain";
import { moment } from "../format";
import { attention } from "../overview/attention";
import { charts } from "../overview/charts";
import { queueTiles, resourceTiles } from "../overview/tiles";
import type { Page } from "../page";
import { bucketFor, presentNote, range, rangePicker, zoomed } from "../range";
import type { Series } from "../replies";
import { address, parameter } from "../route";
import { link, notice } from "../widgets";

const USUAL = "6h";

function askSeries(api: Api, usual: string): Promise<Series> {
  const { start, end, seconds } = range(usual);
  return api.get("series", { start, end, bucket: bucketFor(seconds, 121, 60) });
}

/** A new store gets a shorter default range, so that its first minutes are visible. */
function isJustStarted({ samples, bucket_seconds }: Series): boolean {
  const first = samples.findIndex(Boolean);
  return !parameter("range") && !zoomed() && first >= 0 && (samples.length - first) * bucket_seconds <= 900;
}

export const overview: Page = {
  tab: "",
  title: () => "Overview",
  controls: () => rangePicker(USUAL),
  async content(view) {
    const [stats, series] = await Promise.all([view.api.get("stats", { brief: 1 }), askSeries(view.api, USUAL)]);

    if (stats.sampled_at === null) return noNodeHeard();
    return [
      stats.stale && notice("amber", `Nothing has been heard since ${moment(stats.sampled_at)}, and the queue is shown as it was then. `,
        link(address("health"), "Check the pipeline")),
      presentNote("These tiles and lists"),
      resourceTiles(stats),
      attention(view),
      queueTiles(stats),
      isJustStarted(series)
        ? [h("p", "note", "The first samples have just arrived, so the plots show 15 minutes."), charts(await askSeries(view.api, "15m"))]
        : charts(series),
    ];
  },
};
