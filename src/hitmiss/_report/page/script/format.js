// Numbers and names as people read them.

export const UNKNOWN = "–";
export const UNDEFINED = "n/a";

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const FOUR_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const EXPORT_SUFFIX = /(_(jpe?g|png|bmp|webp))*\.rf\.\w{20,}.*$/i; // what Roboflow adds to every file name

/**
 * A count, a sum of weights, or a cost.
 * @param {number} value
 */
export function amount(value) {
  if (Math.abs(value) >= 1e15) return value.toExponential(3);
  return (Math.abs(value) >= 1000 ? WHOLE : FOUR_DIGITS).format(value);
}

/**
 * Never 0% or 100% unless it is exactly that.
 * @param {number | null} share
 */
export function percent(share) {
  if (share === null) return UNDEFINED;
  let digits = 1;
  const looksExact = () => [0, 100].includes(Number((100 * share).toFixed(digits)));
  while (share > 0 && share < 1 && digits < 8 && looksExact()) digits++;
  return `${(100 * share).toFixed(digits)}%`;
}

/**
 * A share as it would be typed into a field of percents, without rounding errors.
 * @param {number} share
 */
export function typedPercent(share) {
  return String(Number((100 * share).toPrecision(12)));
}

/**
 * @param {number} score
 * @param {number} digits the significant ones; a whole number keeps all of its own
 */
export function scoreText(score, digits = 4) {
  return String(Number.isSafeInteger(score) ? score : Number(score.toPrecision(digits)));
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A file name without its folders and its hash, for where the full name has no room.
 * @param {string} name
 */
export function shortFileName(name) {
  return name.replace(/^.*[/\\]/, "").replace(EXPORT_SUFFIX, "") || name;
}

/** @param {string} name */
export function quoted(name) {
  return `‘${name}’`;
}

/**
 * A typed number, with a decimal point or a decimal comma. NaN for anything else, and for 1,000, which may be either.
 * @param {string} text
 */
export function typedNumber(text) {
  const typed = text.trim();
  const isNumber = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(typed);
  return isNumber && !/^[+-]?[1-9]\d{0,2},\d{3}$/.test(typed) ? Number(typed.replace(",", ".")) : Number.NaN;
}

/**
 * A confidence interval of a share, such as "80.1 to 97.0%".
 * @param {(number | null)[]} ends
 */
export function percentSpan([low, high]) {
  return low === null || high === null ? "" : `${percent(low).slice(0, -1)} to ${percent(high)}`;
}
