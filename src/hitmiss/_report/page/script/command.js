// The command, or the line of Python, that gives the metrics on the page.

import { currentThreshold, decision, isAtStart } from "./decision.js";
import { byId } from "./dom.js";

/** @param {CommandData} command */
function commandNow({ isShell, given, base, givenThreshold }) {
  if (isAtStart()) return given;
  const { costs, prevalence } = decision.value;
  const threshold = currentThreshold();
  const values = { "cost-fp": costs?.fp, "cost-fn": costs?.fn, prevalence: prevalence ?? undefined };
  const options = Object.entries(values).filter(([, value]) => value !== undefined);
  if (!isShell) {
    const keywords = options.map(([name, value]) => `${name.replace("-", "_")}=${value}`);
    return `${threshold === null ? base : `${base}.at(${threshold})`}.to_dict(${keywords.join(", ")})`;
  }
  // Without the equals sign, a negative number such as -1e-7 would be read as an option.
  const at = threshold === null ? givenThreshold : `--threshold${threshold < 0 ? "=" : " "}${threshold}`;
  return [base, at, ...options.map(([name, value]) => `--${name} ${value}`)].filter(Boolean).join(" ");
}

/** @param {CommandData} command */
export function startCommand(command) {
  decision.follow(() => {
    byId("command").textContent = commandNow(command);
  });
}
