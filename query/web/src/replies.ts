// The parts of the API's replies that the dashboard reads. What was not measured is null.

import type { ClusterReplies } from "./replies/cluster";
import type { FrameReplies } from "./replies/frame";
import type { JobReplies } from "./replies/jobs";

export * from "./replies/cluster";
export * from "./replies/common";
export * from "./replies/frame";
export * from "./replies/jobs";

export type Replies = ClusterReplies & FrameReplies & JobReplies;
