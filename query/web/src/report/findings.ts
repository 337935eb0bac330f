// The findings of a job or an array, with the lines to put in its script.

import { type Child, h } from "../dom";
import { counted, heldTime } from "../format";
import type { Finding, Judged } from "../replies";
import { jobLink } from "../results";
import { badge } from "../widgets";

/** Past this many checks that share a reason, they are not named. */
const MOST_NAMED = 7;

function stake(finding: Finding): Child {
  const amounts = ([[finding.core_hours, "core"], [finding.gpu_hours, "GPU"],
    [finding.memory_gib_hours, "GiB"]] as const).filter(([value]) => value);

  return amounts.length > 0 && badge(
    `${amounts.map(([value, unit]) => heldTime(3600 * (value ?? 0), unit)).join(" and ")} ${finding.stake}`, "amber");
}

/** Browsers give a page the clipboard only over HTTPS, or from the machine itself. */
function copyButton(text: string): Child {
  const tell = (label: string) => () => (button.textContent = label);
  const button = h("button", {
    type: "button", click: () => void navigator.clipboard.writeText(text).then(tell("Copied"), tell("Not copied")),
  }, "Copy");

  return isSecureContext && button;
}

function scriptChanges(lines: string[], removed: string[]): Child {
  return [
    lines.length > 0 && h("div", "lines", h("pre", "", lines.join("\n")), copyButton(`${lines.join("\n")}\n`)),
    removed.length > 0 && h("p", "remove", "Remove from the script: ", h("code", "", removed.join(" "))),
  ];
}

function describe(finding: Finding, submitted?: string): Child {
  return h("article", "finding amber",
    h("header", "", h("h2", "", finding.title), stake(finding)),
    finding.id !== undefined && h("p", "note", `In ${counted(finding.tasks ?? 1, "task")}, worst in `,
      jobLink({ id: finding.id, submitted })),
    h("p", "", finding.evidence, " ", h("b", "", finding.advice)),
    scriptChanges(finding.sbatch, finding.remove));
}

/** The findings' lines are parts of one piece of advice, so they never disagree. */
function together(found: Finding[]): Child {
  const all = (key: "sbatch" | "remove") => [...new Set(found.flatMap((finding) => finding[key]))];

  return found.filter(({ sbatch }) => sbatch.length > 0).length > 1 &&
    h("article", "advice blue", h("h2", "", "All the changes to the script"), scriptChanges(all("sbatch"), all("remove")));
}

function notChecked({ unchecked, wasted_core_hours }: Judged): Child {
  const reasons = [...new Set(unchecked.map(({ reason }) => reason))].map((reason) => {
    const titles = unchecked.filter((each) => each.reason === reason).map(({ title }) => title);

    return `${titles.length <= MOST_NAMED ? titles.join(", ")
      : wasted_core_hours === null ? "its use of what it held" : "the rest of its use"} (${reason})`;
  });
  return reasons.length > 0 && h("p", "caption", `Not checked: ${reasons.join("; ")}.`);
}

function verdict({ unchecked, wasted_core_hours }: Judged, hasFigures: boolean): Child {
  const text = unchecked.length === 0 ? "No finding" : wasted_core_hours !== null ? "No finding in what could be checked"
    : hasFigures ? "Too little is known to judge its use" : "Nothing was measured, so nothing can be judged";

  return h("article", `finding ${unchecked.length === 0 ? "green" : "grey"}`, h("h2", "", text));
}

/** An array's findings link to its tasks, of which the last was submitted at `submitted`. */
export function findings(judged: Judged, hasFigures: boolean, submitted?: string): Child {
  return h("section", { class: "findings", "aria-label": "Findings" },
    judged.findings.length === 0 && verdict(judged, hasFigures),
    judged.findings.map((finding) => describe(finding, submitted)), together(judged.findings), notChecked(judged));
}
