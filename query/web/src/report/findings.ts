// The findings of a job or an array.

import { type Child, h } from "../dom";
import { counted, heldTime } from "../format";
import type { Finding, Judged } from "../replies";
import { jobAddress } from "../results";
import { badge, link } from "../widgets";

function stake(finding: Finding): Child {
  const amounts = ([[finding.core_hours, "core"], [finding.gpu_hours, "GPU"],
    [finding.memory_gib_hours, "GiB"]] as const).filter(([value]) => value);

  return amounts.length > 0 && badge(
    `${amounts.map(([value, unit]) => heldTime(3600 * (value ?? 0), unit)).join(" and ")} ${finding.stake}`, "amber");
}

function describe(finding: Finding): Child {
  return h("article", "finding amber",
    h("header", "", h("h2", "", finding.title), stake(finding)),
    finding.id !== undefined && h("p", "note", `In ${counted(finding.tasks ?? 1, "task")}, worst in `,
      link(jobAddress(finding.id), finding.id)),
    h("p", "", finding.evidence, " ", h("b", "", finding.advice)),
    finding.sbatch.length > 0 && h("pre", "", finding.sbatch.join("\n")),
    !!finding.remove?.length && h("p", "", "Remove from the script: ", h("code", "", finding.remove.join(" "))));
}

export function findings({ findings: found, unchecked }: Judged, isMeasured: boolean): Child {
  const reasons = [...new Set(unchecked.map(({ reason }) => reason))].map((reason) =>
    `${unchecked.filter((each) => each.reason === reason).map(({ title }) => title).join(", ")} (${reason})`);

  return h("section", { class: "findings", "aria-label": "Findings" },
    found.map(describe),
    found.length === 0 && h("article", `finding ${isMeasured && reasons.length === 0 ? "green" : "grey"}`,
      h("h2", "", !isMeasured ? "Nothing was measured, so nothing can be judged"
        : reasons.length > 0 ? "No finding in what could be checked" : "No finding")),
    isMeasured && reasons.length > 0 && h("p", "caption", `Not checked: ${reasons.join("; ")}.`));
}
